package osshim

import (
	"os"
	"slices"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

func (s *stream) Write(p []byte) (n int, err error) {
	if err := s.writing.enter("File.Write"); err != nil {
		return 0, err
	}
	defer s.writing.leave()
	if err := s.flush(); err != nil {
		return 0, err
	}
	bulk := len(p) >= bulkWrite
	for piece := range slices.Chunk(p, maxStreamWrite) {
		counted, err := s.writePiece(piece, bulk)
		n += counted
		if err != nil {
			return n, err
		}
	}
	return n, nil
}

// writePiece returns how much of piece counts as written, which is all of it if the wait for its end
// is cut short. Unless it is part of a bulk write, it switches only if the stream is full. The caller
// has the writing turn.
func (s *stream) writePiece(piece []byte, bulk bool) (int, error) {
	if bulk || !s.hasRoom() {
		if err := s.await(&s.writing, Watch{Write: true}); err != nil {
			return 0, err
		}
	}
	written := make(chan struct{})
	err := s.writing.ifOpen(func() {
		s.written = written
		s.output.Add(piece)
		s.output.Send(len(piece), s.writeAll)
	})
	if err != nil {
		return 0, err
	}
	if !bulk {
		s.waitWhileRoom(written)
	}
	if err := s.awaitOutput(); err != nil {
		s.flushLater()
		return len(piece), err
	}
	unwritten, err := s.takeOutcome()
	return len(piece) - unwritten, err
}

// hasRoom reports whether a write is known not to wait.
func (s *stream) hasRoom() (room bool) {
	if streamsPoll {
		_ = s.control(func(fd uintptr) { room = writable(fd) }) // the write will report a closed file
	}
	return room
}

// waitWhileRoom waits for a piece to be written without a switch, unless the stream
// fills up: room does not promise that the whole piece fits.
func (s *stream) waitWhileRoom(written <-chan struct{}) {
	if !streamsPoll {
		return
	}
	native.Hide()
	defer native.Reveal()
	look := time.NewTicker(roomInterval)
	defer look.Stop()
	for range maxRoomWait / roomInterval {
		select {
		case <-written:
			return
		case <-look.C:
			if !s.hasRoom() {
				return
			}
		}
	}
}

// flushLater keeps the caller's hub running until what a Write counted is written,
// and reports its failure unless a later Write or Close does.
func (s *stream) flushLater() {
	h := core.CurrentHub()
	if h == nil {
		return
	}
	wait.Finish(h, "writing "+s.file.Name(), func() error {
		err := s.writing.enter("File.Write")
		if err == nil {
			defer s.writing.leave()
			err = s.flush()
		}
		if err == os.ErrClosed { //nolint:errorlint // only the gate returns it bare
			return nil
		}
		return err
	})
}

// flush waits for what an earlier Write counted as written. The caller has the writing turn.
func (s *stream) flush() error {
	if err := s.awaitOutput(); err != nil {
		return err
	}
	_, err := s.takeOutcome()
	return err
}

// awaitOutput waits until no piece is under way. The caller has the writing turn.
func (s *stream) awaitOutput() error {
	return s.writing.until("File.Write", func() bool { return !s.output.Busy() })
}

// takeOutcome returns, once, how much of the latest piece was not written, and why.
func (s *stream) takeOutcome() (unwritten int, err error) {
	s.writing.mu.Lock()
	defer s.writing.mu.Unlock()
	return s.output.Take().Get()
}

// writeAll runs off the hub. It goes on if another process has made the descriptor non-blocking.
func (s *stream) writeAll(piece []byte) (n int, err error) {
	for {
		written, err := s.file.Write(piece[n:])
		n += written
		if !worthRetrying(err) {
			return n, err
		}
		if err := s.await(new(gate), Watch{Write: true}); err != nil {
			return n, err
		}
	}
}

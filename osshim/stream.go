package osshim

import (
	"cmp"
	"errors"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

const (
	maxStreamRead  = 64 << 10
	maxStreamWrite = 4 << 10 // what a writable Linux pipe takes without waiting

	closeLinger  = time.Second            // of real time, for a write that is still under way
	roomInterval = time.Millisecond       // between looks at a stream by a writer that must not park
	maxRoomWait  = 250 * time.Millisecond // a Linux terminal can gain room and not wake its writer

	// macOS misreports terminals and named pipes, and Windows reports nothing.
	streamsPoll = runtime.GOOS != "darwin" && runtime.GOOS != "windows"
)

// errUnwritten is no cancellation, so that nothing takes it for a harmless one.
var errUnwritten = errors.New("osshim: the reader has not taken the last bytes that Write counted")

// stream is a pipe or terminal whose mode is not ours to change, so any call on
// it may block for ever. A caller waits for readiness on the hub, then leaves
// the call to a goroutine. If the caller is cancelled, the next inherits it.
type stream struct {
	*disk
	reading, writing streamSide
}

// streamSide is one direction of a stream.
type streamSide struct {
	gate
	pending *transfer // only the turn's holder sets it, under the lock
}

// transfer is one system call. Its goroutine owns data and err until done.
type transfer struct {
	done  bool          // guarded by the side's lock
	ended chan struct{} // closed after done is set, for a wait that does not park
	data  []byte        // read and not yet delivered, or left unwritten
	err   error
}

// start makes call the pending transfer, unless the side is closed.
func (s *streamSide) start(call func() ([]byte, error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Closed() {
		return os.ErrClosed
	}
	t := &transfer{ended: make(chan struct{})}
	s.pending = t
	native.Go(func() {
		t.data, t.err = call()
		s.update(func() { t.done = true })
		close(t.ended)
	})
	return nil
}

func (s *streamSide) awaitPending(reason string) (*transfer, error) {
	return s.pending, s.until(reason, func() bool { return s.pending.done })
}

func (s *streamSide) dropPending() { s.update(func() { s.pending = nil }) }

// await keeps a call from starting before it can end, so that a cancelled Read
// leaves nothing behind to take input meant for another process. It fails only
// on cancellation: what cannot be polled is simply tried. The caller has g's turn.
func (s *stream) await(g *gate, w Watch) error {
	if core.Current().InCallback() {
		return fault.ErrCannotBlock
	}
	if streamsPoll {
		_ = s.control(func(fd uintptr) {
			w.FD = fd
			_, _ = awaitReady(g, []Watch{w})
		})
	}
	return core.Current().Cancelled()
}

func (s *stream) Read(p []byte) (int, error) {
	r, size := &s.reading, min(len(p), maxStreamRead)
	if err := core.Current().BeginIO(); err != nil {
		return 0, err
	}
	if err := r.enter("File.Read"); err != nil {
		return 0, err
	}
	defer r.leave()
	for size > 0 {
		if r.pending == nil {
			if err := s.startRead(size); err != nil {
				return 0, err
			}
		}
		t, err := r.awaitPending("File.Read")
		if err != nil {
			return 0, err
		}
		n := copy(p, t.data)
		if t.data = t.data[n:]; len(t.data) > 0 {
			return n, nil
		}
		if r.dropPending(); !worthRetrying(t.err) {
			return n, t.err
		}
	}
	return 0, nil
}

func (s *stream) startRead(size int) error {
	if err := s.await(&s.reading.gate, Watch{Read: true}); err != nil {
		return err
	}
	return s.reading.start(func() ([]byte, error) {
		buf := make([]byte, size)
		n, err := s.file.Read(buf)
		return buf[:n], err
	})
}

func (s *stream) Write(p []byte) (n int, err error) {
	w := &s.writing
	if err := w.enter("File.Write"); err != nil {
		return 0, err
	}
	defer w.leave()
	for err = s.flush(); err == nil && n < len(p); {
		if len(p) >= bulkWrite || !s.hasRoom() {
			if err := s.await(&w.gate, Watch{Write: true}); err != nil {
				return n, err
			}
		}
		chunk := slices.Clone(p[n:min(len(p), n+maxStreamWrite)]) // p is the caller's again after a kill
		if err := w.start(func() ([]byte, error) { return s.writeAll(chunk) }); err != nil {
			return n, err
		}
		t := w.pending
		if n += len(chunk); len(p) < bulkWrite {
			s.waitWhileRoom(t)
		}
		if err = s.flush(); w.pending != nil { // the wait was cut short
			s.flushLater()
		} else {
			n -= len(t.data)
		}
	}
	return n, err
}

// hasRoom reports whether a write is known not to wait.
func (s *stream) hasRoom() (room bool) {
	if streamsPoll {
		_ = s.control(func(fd uintptr) { room = writable(fd) }) // the write will report a closed file
	}
	return room
}

// waitWhileRoom waits for t without a switch, unless the stream fills up: room
// does not promise that all of t fits.
func (s *stream) waitWhileRoom(t *transfer) {
	if !streamsPoll {
		return
	}
	native.Hide()
	defer native.Reveal()
	look := time.NewTicker(roomInterval)
	defer look.Stop()
	for range maxRoomWait / roomInterval {
		select {
		case <-t.ended:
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

// flush waits for what a Write counted as written. The caller has the writing turn.
func (s *stream) flush() error {
	if s.writing.pending == nil {
		return nil
	}
	t, err := s.writing.awaitPending("File.Write")
	if err != nil {
		return err
	}
	s.writing.dropPending()
	return t.err
}

// writeAll runs off the hub, and returns what it could not write.
func (s *stream) writeAll(chunk []byte) ([]byte, error) {
	for {
		n, err := s.file.Write(chunk)
		if chunk = chunk[n:]; !worthRetrying(err) {
			return chunk, err
		}
		if err := s.await(new(gate), Watch{Write: true}); err != nil {
			return chunk, err
		}
	}
}

// worthRetrying reports that another process has made the descriptor
// non-blocking, and got to it first.
func worthRetrying(err error) bool { return streamsPoll && errors.Is(err, syscall.EAGAIN) }

func (s *stream) Close() error {
	var last *transfer
	s.reading.update(s.reading.Close)
	s.writing.update(func() {
		s.writing.Close()
		last = s.writing.pending
	})
	return s.closeOffHub(func() (err error) {
		if last != nil {
			select {
			case <-last.ended:
				err = last.err
			case <-time.After(closeLinger):
				err = errUnwritten
			}
		}
		return cmp.Or(s.file.Close(), err)
	})
}

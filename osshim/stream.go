package osshim

import (
	"cmp"
	"errors"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/fault"
	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/wait"
	"github.com/greenhub/greenhub/syncshim"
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
	reading, writing lane
}

// lane is one direction of a stream.
type lane struct {
	turn    syncshim.Mutex
	pending *transfer // guarded by turn

	mu        native.Mutex
	closed    bool
	interrupt func(error) // cancels the turn's holder
}

// transfer is one system call. Its goroutine owns data and err until done.
type transfer struct {
	done  syncshim.Event
	ended chan struct{} // closed after done is set, for a wait that keeps the baton
	data  []byte        // read and not yet delivered, or left unwritten
	err   error
}

// use runs fn with the lane's turn, in a scope that close cancels.
func (l *lane) use(fn func() error) error {
	if err := acquire(&l.turn); err != nil {
		return err
	}
	defer l.turn.Unlock()
	return core.WithCancel(func(cancel func(error)) error {
		if !l.admit(cancel) {
			return os.ErrClosed
		}
		defer l.admit(nil)
		return fn()
	})
}

func (l *lane) admit(interrupt func(error)) (open bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.interrupt = interrupt
	return !l.closed
}

func (l *lane) close() {
	l.mu.Lock()
	l.closed = true
	interrupt := l.interrupt
	l.mu.Unlock()
	if interrupt != nil {
		interrupt(os.ErrClosed)
	}
}

func (l *lane) start(call func() ([]byte, error)) {
	t := &transfer{ended: make(chan struct{})}
	l.pending = t
	native.Go(func() {
		t.data, t.err = call()
		t.done.Set()
		close(t.ended)
	})
}

// await keeps a call from starting before it can end, so that a cancelled Read
// leaves nothing behind to take input meant for another process. It fails only
// on cancellation: what cannot be polled is simply tried.
func (s *stream) await(ready func(fd uintptr) error) error {
	if inCallback() {
		return fault.ErrCannotBlock
	}
	if streamsPoll {
		_ = s.control(func(fd uintptr) { _ = ready(fd) })
	}
	return core.Current().Cancelled()
}

func (s *stream) Read(p []byte) (n int, err error) {
	if err := core.Current().BeginIO(); err != nil {
		return 0, err
	}
	l, size := &s.reading, min(len(p), maxStreamRead)
	err = l.use(func() error {
		for size > 0 {
			if l.pending == nil {
				if err := s.await(WaitReadable); err != nil {
					return err
				}
				l.start(func() ([]byte, error) {
					buf := make([]byte, size)
					got, err := s.file.Read(buf)
					return buf[:got], err
				})
			}
			t := l.pending
			if err := awaitOutside(&t.done); err != nil {
				return err
			}
			n = copy(p, t.data)
			if t.data = t.data[n:]; len(t.data) > 0 {
				return nil
			}
			if l.pending = nil; !worthRetrying(t.err) {
				return t.err
			}
		}
		return nil
	})
	return n, err
}

func (s *stream) Write(p []byte) (n int, err error) {
	l := &s.writing
	err = l.use(func() error {
		if err := s.flush(); err != nil {
			return err
		}
		for n < len(p) {
			if len(p) >= bulkWrite || !s.hasRoom() {
				if err := s.await(WaitWritable); err != nil {
					return err
				}
			}
			chunk := slices.Clone(p[n:min(len(p), n+maxStreamWrite)]) // p is the caller's again after a kill
			l.start(func() ([]byte, error) { return s.writeAll(chunk) })
			n += len(chunk)
			t := l.pending
			if len(p) < bulkWrite {
				s.waitWhileRoom(t)
			}
			if err := awaitOutside(&t.done); err != nil {
				s.flushLater()
				return err
			}
			if l.pending = nil; t.err != nil {
				n -= len(t.data)
				return t.err
			}
		}
		return nil
	})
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
// does not promise that all of t fits. A patched build has no need, since a
// logger's lock switches there, and t may be waiting for a parked greenlet.
func (s *stream) waitWhileRoom(t *transfer) {
	if !streamsPoll || native.Patch != nil {
		return
	}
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
		if err := s.writing.use(s.flush); err != os.ErrClosed { //nolint:errorlint // only the lane returns it bare
			return err
		}
		return nil
	})
}

// flush waits for what a Write that was cut short counted as written. The caller
// has the writing turn.
func (s *stream) flush() error {
	t := s.writing.pending
	if t == nil {
		return nil
	}
	if err := awaitOutside(&t.done); err != nil {
		return err
	}
	s.writing.pending = nil
	return t.err
}

// writeAll runs off the hub, and returns what it could not write.
func (s *stream) writeAll(chunk []byte) ([]byte, error) {
	for {
		n, err := s.file.Write(chunk)
		if chunk = chunk[n:]; !worthRetrying(err) {
			return chunk, err
		}
		if err := s.await(WaitWritable); err != nil {
			return chunk, err
		}
	}
}

// worthRetrying reports that another process has made the descriptor
// non-blocking, and got to it first.
func worthRetrying(err error) bool { return streamsPoll && errors.Is(err, syscall.EAGAIN) }

func (s *stream) Close() error {
	s.reading.close()
	s.writing.close()
	return s.closeOffHub(func() error {
		_, err := core.Timeout(closeLinger, true, func() error {
			if err := s.writing.turn.Acquire(); err != nil {
				return err
			}
			defer s.writing.turn.Unlock()
			return s.flush()
		})
		if fault.IsTimeout(err) {
			err = errUnwritten
		}
		return cmp.Or(s.file.Close(), err)
	})
}

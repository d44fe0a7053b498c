package osshim

import (
	"cmp"
	"errors"
	"runtime"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/transport/offhub"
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

	reading gate
	input   offhub.Reader // guarded by the lock of reading

	writing gate
	output  offhub.Writer // guarded by the lock of writing, as is written
	written chan struct{} // closed when the latest piece has ended, for a wait that does not park
}

func newStream(d *disk) *stream {
	s := &stream{disk: d}
	s.input.Init(&s.reading.mu, d.file.Read, func(int) { s.reading.Wake() })
	s.output.Init(&s.writing.mu, func() {
		s.writing.Wake()
		close(s.written)
	})
	return s
}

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

// worthRetrying reports that another process has made the descriptor
// non-blocking, and got to it first.
func worthRetrying(err error) bool { return streamsPoll && errors.Is(err, syscall.EAGAIN) }

func (s *stream) Close() error {
	s.reading.update(s.reading.Close)
	s.writing.update(s.writing.Close)
	return s.closeOffHub(func() error {
		lost := s.lingerForOutput()
		return cmp.Or(s.file.Close(), lost)
	})
}

// lingerForOutput gives the last piece closeLinger to end, and returns its failure unless a Write
// has reported that. It runs off the hub, after the gates have been closed.
func (s *stream) lingerForOutput() error {
	s.writing.mu.Lock()
	idle := s.output.Idle()
	written := s.written
	s.writing.mu.Unlock()
	if idle {
		return nil
	}
	select {
	case <-written:
	case <-time.After(closeLinger):
		return errUnwritten
	}
	s.writing.mu.Lock()
	defer s.writing.mu.Unlock()
	return s.output.Err()
}

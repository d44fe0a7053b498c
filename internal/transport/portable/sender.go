package portable

import (
	"cmp"
	"errors"
	"net"
	"os"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/internal/transport/offhub"
)

// sendGrace is how long an interrupted call waits, in real time, to learn how its last piece
// fared. Without it a write that the system took at once could still fail.
const sendGrace = 10 * time.Millisecond

// A sender is the writing half of a connection.
type sender struct {
	socket
	conn   net.Conn
	remote net.Addr
	// keepsBoundaries is set if a piece goes whole or not at all, and so can be called back. Part
	// of a stream cannot: Windows does not say how much of a cancelled write went out.
	keepsBoundaries bool

	output   offhub.Writer
	latest   *piece
	after    []func()             // steps that must not overtake latest; they run under the lock
	awaiting wait.Queue[struct{}] // who waits for its end: its interrupted call, and then its follower
}

// A piece records what became of one write of the output. It outlives the next, for its follower.
type piece struct {
	done       bool
	unsent     int   // how many of its bytes were not written
	err        error // why they were not
	unreported bool  // its call has returned, and no other has been told of err
	followed   bool  // a greenlet waits for it, to report err
}

func (s *sender) init(conn net.Conn) {
	s.conn = conn
	s.handle = conn.(handle)
	s.setFetchLimit = conn.SetReadDeadline
	s.local = conn.LocalAddr()
	s.remote = conn.RemoteAddr()
	s.output.Init(&s.mu, s.pieceEnded)
	s.latest = &piece{done: true}
}

func (s *sender) RemoteAddr() net.Addr { return s.remote }

func (s *sender) sending() bool { return s.output.Busy() }

// lateFailure returns, once, the failure of a piece that outlived its call. The caller holds the lock.
func (s *sender) lateFailure() error {
	if s.sending() || !s.latest.unreported {
		return nil
	}
	s.latest.unreported = false
	return s.latest.err
}

// closeWrite ends the sending side, but not ahead of a piece. If that has to wait, a failure
// becomes the piece's. The caller holds the lock.
func (s *sender) closeWrite(halves halfCloser) error {
	if !s.sending() {
		return halves.CloseWrite()
	}
	p := s.latest
	s.after = append(s.after, func() {
		if p.err == nil || s.keepsBoundaries { // the peer must not take part of a stream for the whole
			p.err = cmp.Or(p.err, bare(halves.CloseWrite()))
		}
	})
	return nil
}

// send has write called with p, in pieces of at most limit bytes, and at least once. refuse, if not
// nil, runs under the lock and may end the call.
//
// A piece that is not called back counts as sent from the moment it is handed over. But the call
// succeeds only once the system has it, since the program may then exit.
func (s *sender) send(p []byte, limit int, write func([]byte) (int, error), refuse func() error) (n int, err error) {
	defer s.pacer.EndWrite(core.Current())
	var mine *piece
	interrupted := s.inTurn(transport.Write, "write", func() bool {
		if mine != nil && mine.done {
			if mine.err != nil || n == len(p) {
				return true
			}
		}
		s.keepNonblocking()
		err = s.whyNotSend(refuse)
		if err != nil {
			return true
		}
		if s.sending() {
			return false
		}
		if mine == nil && !s.keepsBoundaries {
			n, err = writeNow(s.handle, p)
			if err != nil || n == len(p) {
				return true
			}
		}
		size := min(len(p)-n, limit)
		mine = s.start(p[n:n+size], write)
		n += size
		return false
	})
	if interrupted != nil {
		err = interrupted
	}
	if mine == nil {
		return n, err
	}
	return s.conclude(mine, n, n == len(p), err)
}

// whyNotSend returns the error that ends a call before its next piece, if any. The caller holds the lock.
func (s *sender) whyNotSend(refuse func() error) error {
	if refuse != nil {
		if err := refuse(); err != nil {
			return err
		}
	}
	if s.keepsBoundaries {
		return nil // one message's failure says nothing of the next
	}
	return s.lateFailure()
}

// conclude returns the outcome of a call that handed over n bytes, ending with last, and was
// stopped by cause, if any. whole says that it had no more to hand over.
func (s *sender) conclude(last *piece, n int, whole bool, cause error) (int, error) {
	inCallback := cause == fault.ErrCannotBlock //nolint:errorlint // a cancellation's cause may wrap it
	interrupted := cause != nil && !inCallback
	if interrupted && whole {
		s.awaitPiece(last)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	last.unreported = !last.done
	if last.unreported {
		s.follow(last)
	}
	calledBack := cause != nil && errors.Is(last.err, os.ErrDeadlineExceeded)
	countsAsSent := last.done || inCallback // a callback could otherwise never write
	switch {
	case calledBack:
		return n - last.unsent, cause
	case last.err != nil:
		return n - last.unsent, last.err
	case whole && countsAsSent:
		if t := core.Current(); cause != nil && errors.Is(cause, t.Cancelled()) {
			wait.Retract(t)
		}
		return n, nil
	default:
		return n, cause
	}
}

// awaitPiece gives last sendGrace to finish, whatever cancels the caller, and then calls it back if
// that can be done.
func (s *sender) awaitPiece(last *piece) {
	s.mu.Lock()
	defer s.mu.Unlock()
	overdue := false
	switch {
	case last.done:
		return
	case s.keepsBoundaries:
		_ = s.conn.SetWriteDeadline(time.Now().Add(sendGrace))
		s.after = append(s.after, func() { _ = s.conn.SetWriteDeadline(time.Time{}) })
	default:
		timer := native.AfterFunc(sendGrace, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			overdue = true
			s.awaiting.WakeAll()
		})
		defer timer.Stop()
	}
	_ = core.Shield(func() error {
		return s.awaiting.Until(&s.mu, "write", core.Work, func() bool { return last.done || overdue })
	})
}

// start has a goroutine write a copy of data. The caller holds the lock, and no piece is under way.
func (s *sender) start(data []byte, write func([]byte) (int, error)) *piece {
	s.latest = new(piece)
	s.output.Add(data)
	s.output.Send(len(data), write)
	return s.latest
}

// pieceEnded runs under the lock after each write of the output.
func (s *sender) pieceEnded() {
	unsent, err := s.output.Take().Get()
	s.latest.done = true
	s.latest.unsent = unsent
	s.latest.err = bare(err)
	for _, step := range s.after {
		step()
	}
	s.after = nil
	s.gates[transport.Write].Wake() // this comes first, so that a waiting Write takes a failure
	s.awaiting.WakeAll()
}

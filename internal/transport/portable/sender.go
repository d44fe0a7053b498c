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
)

// sendPatience is how long an interrupted call waits, in real time, to learn how its last piece
// fared. Without it a write that the system took at once could still fail.
const sendPatience = 10 * time.Millisecond

// A sender is the writing half of a connection.
type sender struct {
	socket
	conn   net.Conn
	remote net.Addr
	// atomic is set if a piece goes whole or not at all, and so can be called back. Part of a
	// stream cannot: Windows does not say how much of a cancelled write went out.
	atomic bool

	latest   *piece
	outgoing []byte               // its copy of the caller's data
	after    []func()             // what must not overtake it; run under the lock
	awaiting wait.Queue[struct{}] // for its end, after an interruption: its call, and then its follower
}

// A piece is what one goroutine writes.
type piece struct {
	done     bool
	unsent   int   // how much it left
	err      error // and why
	orphan   bool  // its call has returned, and no other has been told of err
	followed bool  // a greenlet waits for it, to report err
}

func (s *sender) init(conn net.Conn) {
	s.conn, s.handle, s.setFetchLimit = conn, conn.(handle), conn.SetReadDeadline
	s.local, s.remote = conn.LocalAddr(), conn.RemoteAddr()
	s.latest = &piece{done: true}
}

func (s *sender) RemoteAddr() net.Addr { return s.remote }

func (s *sender) sending() bool { return !s.latest.done }

// lateFailure returns, once, the failure of a piece that outlived its call. The caller holds the lock.
func (s *sender) lateFailure() error {
	if s.sending() || !s.latest.orphan {
		return nil
	}
	s.latest.orphan = false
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
		if p.err == nil || s.atomic { // the peer must not take part of a stream for the whole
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
		if mine != nil && mine.done && (mine.err != nil || n == len(p)) {
			return true
		}
		s.keepNonblocking()
		if refuse != nil {
			err = refuse()
		}
		if err == nil && !s.atomic { // one message's failure says nothing of the next
			err = s.lateFailure()
		}
		if err == nil && !s.sending() && mine == nil && !s.atomic {
			n, err = writeNow(s.handle, p)
			if n == len(p) {
				return true
			}
		}
		if err == nil && !s.sending() {
			size := min(len(p)-n, limit)
			mine = s.start(p[n:n+size], write)
			n += size
		}
		return err != nil
	})
	if interrupted != nil {
		err = interrupted
	}
	if mine == nil {
		return n, err
	}
	return s.conclude(mine, n, n == len(p), err)
}

// conclude returns the outcome of a call that handed over n bytes, ending with last, and was
// stopped by cause, if any. whole says that it had no more to hand over.
func (s *sender) conclude(last *piece, n int, whole bool, cause error) (int, error) {
	inCallback := cause == fault.ErrCannotBlock //nolint:errorlint // a cancellation's cause may wrap it
	if cause != nil && whole && !inCallback {
		s.awaitPiece(last)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if last.orphan = !last.done; last.orphan {
		s.follow(last)
	}
	switch {
	case last.err != nil && (cause == nil || !errors.Is(last.err, os.ErrDeadlineExceeded)):
		return n - last.unsent, last.err
	case last.err != nil: // we ended it
		return n - last.unsent, cause
	case whole && (last.done || inCallback): // a callback could otherwise never write
		if t := core.Current(); cause != nil && errors.Is(cause, t.Cancelled()) {
			wait.Retract(t)
		}
		return n, nil
	default:
		return n, cause
	}
}

// awaitPiece gives last sendPatience to finish, whatever cancels the caller, and then calls it back if
// that can be done.
func (s *sender) awaitPiece(last *piece) {
	s.mu.Lock()
	defer s.mu.Unlock()
	overdue := false
	switch {
	case last.done:
		return
	case s.atomic:
		_ = s.conn.SetWriteDeadline(time.Now().Add(sendPatience))
		s.after = append(s.after, func() { _ = s.conn.SetWriteDeadline(time.Time{}) })
	default:
		defer native.AfterFunc(sendPatience, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			overdue = true
			s.awaiting.WakeAll()
		}).Stop()
	}
	_ = core.Shield(func() error {
		return s.awaiting.Until(&s.mu, "write", core.Work, func() bool { return last.done || overdue })
	})
}

func (s *sender) start(data []byte, write func([]byte) (int, error)) *piece {
	p := new(piece)
	s.latest, s.outgoing = p, append(s.outgoing[:0], data...)
	native.Go(func() {
		n, err := write(s.outgoing)
		s.mu.Lock()
		defer s.mu.Unlock()
		p.done, p.unsent, p.err = true, len(s.outgoing)-max(n, 0), bare(err)
		for _, step := range s.after {
			step()
		}
		s.after = nil
		s.gates[transport.Write].Wake() // first, so that a waiting Write takes a failure
		s.awaiting.WakeAll()
	})
	return p
}

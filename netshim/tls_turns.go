package netshim

import (
	"net"
	"os"
	"slices"
	"time"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/transport"
)

// An activity is something that one caller at a time may do with a TLS connection.
type activity uint8

const (
	handshaking activity = iota
	reading
	writing
	activities
)

var turnReasons = [activities]string{"TLS handshake", "TLS read", "TLS write"}

// turns stands in front of crypto/tls's native locks, so that nobody ever waits for one whose
// holder is parked. Unlike a mutex's, its waits also end at Close and at a deadline.
type turns struct {
	mu        native.Mutex
	closed    bool
	deadlines [2]time.Time // by transport.Direction
	taken     [activities]bool
	queues    [activities][]*claim // first come first served; empty unless taken
}

// A claim keeps its place in the queue when it is woken only to look again.
type claim struct {
	waiter  core.Waiter
	granted bool
}

// take waits for the turn at a, under dir's deadline.
func (s *turns) take(a activity, dir transport.Direction) error {
	t := core.Current()
	cancelled := t.BeginIO()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.check(t, dir, cancelled); err != nil {
		return err
	}
	if !s.taken[a] {
		s.taken[a] = true
		return nil
	}
	c := new(claim)
	s.queues[a] = append(s.queues[a], c)
	for !c.granted {
		if err := s.check(t, dir, s.sleep(t, c, a, dir)); err != nil {
			s.withdraw(c, a)
			return err
		}
	}
	return nil
}

// sleep releases mu while it parks, and returns the caller's cancellation.
func (s *turns) sleep(t *core.Task, c *claim, a activity, dir transport.Direction) error {
	waiter, deadline := t.NewWaiter(), s.deadlines[dir]
	c.waiter = waiter
	s.mu.Unlock()
	defer s.mu.Lock()
	err := waiter.Park(turnReasons[a], core.Outside, deadline)
	if err == os.ErrDeadlineExceeded { //nolint:errorlint // a cancellation's cause may wrap the same error
		return nil // the deadline may have moved since
	}
	return err
}

func (s *turns) withdraw(c *claim, a activity) {
	if c.granted {
		s.pass(a)
		return
	}
	s.queues[a] = slices.DeleteFunc(s.queues[a], func(other *claim) bool { return other == c })
}

func (s *turns) release(a activity) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pass(a)
}

func (s *turns) pass(a activity) {
	queue := s.queues[a]
	if len(queue) == 0 {
		s.taken[a] = false
		return
	}
	queue[0].granted = true
	queue[0].waiter.Wake()
	queue[0], s.queues[a] = nil, queue[1:]
}

// check returns why t's call must fail, in the package's order of precedence, or nil.
func (s *turns) check(t *core.Task, dir transport.Direction, cancelled error) error {
	switch deadline := s.deadlines[dir]; {
	case s.closed:
		return net.ErrClosed
	case cancelled != nil:
		return cancelled
	case !deadline.IsZero() && !t.Now().Before(deadline):
		return os.ErrDeadlineExceeded
	default:
		return nil
	}
}

func (s *turns) wakeAll() {
	for _, queue := range s.queues {
		for _, c := range queue {
			c.waiter.Wake()
		}
	}
}

func (s *turns) setDeadline(dir transport.Direction, t time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return net.ErrClosed
	}
	s.deadlines[dir] = t
	s.wakeAll()
	return nil
}

func (s *turns) deadline(dir transport.Direction) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.deadlines[dir]
}

// close refuses all further turns, and fixes the deadlines for good: reads are overdue, and writes
// have until lastWrite. If idle, nobody is writing or ever will, so the caller may.
func (s *turns) close(lastWrite time.Time) (idle bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return false, net.ErrClosed
	}
	s.closed = true
	s.deadlines[transport.Read], s.deadlines[transport.Write] = time.Unix(0, 0), lastWrite
	s.wakeAll()
	return !s.taken[writing], nil
}

func (s *turns) isClosed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closed
}

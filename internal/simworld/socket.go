package simworld

import (
	"net"
	"os"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/list"
	"github.com/greenhub/greenhub/internal/transport"
)

// callsPerSwitch is how rarely a call that need not wait switches all the same, in
// a seeded order. A real one does so too seldom for a test to meet.
const callsPerSwitch = 8

// socket is what connections, listeners and datagram sockets have in common.
type socket struct {
	host      *Host
	protocol  transport.Protocol
	local     transport.Addr
	member    list.Node[*socket]
	closed    bool
	abortive  bool // a linger of zero: Close resets
	deadlines [2]time.Time
	waiters   list.List[core.Waiter]
}

func (s *socket) init(h *Host, protocol transport.Protocol, local transport.Addr) {
	s.host, s.protocol, s.local = h, protocol, local
	s.enrol()
}

// enrol makes s one of its host's, which a crash takes with it.
func (s *socket) enrol() {
	s.member.Value = s
	s.host.sockets.PushBack(&s.member)
}

// shut marks s closed, and reports whether it was open.
func (s *socket) shut() bool {
	wasOpen := !s.closed
	s.closed = true
	s.host.sockets.Remove(&s.member)
	s.changed()
	return wasOpen
}

// changed has every waiting call look again.
func (s *socket) changed() {
	for w := range s.waiters.All() {
		w.Wake()
	}
}

// await parks until ready, and fails as package transport's rules say. Nothing
// outside the hub can end the wait, so it counts towards a deadlock.
func (s *socket) await(dir transport.Direction, reason string, ready func() bool) error {
	t := core.Current()
	if t.Network() != s.host.world {
		if s.closed {
			return net.ErrClosed
		}
		return unsupported("way in from outside its simulation")
	}
	if ScheduleOf(t) != nil && s.host.world.random.IntN(callsPerSwitch) == 0 {
		t.GiveWay()
	}
	for cancelled := t.BeginIO(); ; {
		deadline := s.deadlines[dir]
		switch {
		case s.closed:
			return net.ErrClosed
		case cancelled != nil:
			return cancelled
		case !deadline.IsZero() && !t.Now().Before(deadline):
			return os.ErrDeadlineExceeded
		case ready():
			return nil
		}
		place := &list.Node[core.Waiter]{Value: t.NewWaiter()}
		s.waiters.PushBack(place)
		cancelled = place.Value.Park(reason, core.Inside, deadline)
		s.waiters.Remove(place)
		if cancelled == os.ErrDeadlineExceeded { //nolint:errorlint // a cancellation's cause may wrap it
			cancelled = nil // the deadline may have moved
		}
	}
}

func always() bool { return true }

func (s *socket) LocalAddr() net.Addr { return s.local.Net(s.protocol) }

func (s *socket) SetDeadline(dir transport.Direction, t time.Time) error {
	if s.closed {
		return net.ErrClosed
	}
	s.deadlines[dir] = t
	s.changed()
	return nil
}

// SetOption heeds only a linger of zero; buffers belong to the Link.
func (s *socket) SetOption(option transport.Option, value int) error {
	if s.closed {
		return net.ErrClosed
	}
	if option == transport.Linger {
		s.abortive = value == 0
	}
	return nil
}

func (*socket) Raw() (syscall.RawConn, error) { return nil, unsupported("descriptors") }
func (*socket) File(string) (*os.File, error) { return nil, unsupported("descriptors") }

package network

import (
	"net"
	"os"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/base/list"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/sched/world"
	"github.com/greenhub/greenhub/internal/transport"
)

// Of the calls that need not wait, one in callsPerSwitch switches anyway, as the seed
// decides. A real socket's calls do so too seldom for a test to see it.
const callsPerSwitch = 8

// smallestBuffer is about the least to which Linux lets a program shrink a buffer.
const smallestBuffer = 2048

// socket is what connections, listeners and datagram sockets have in common.
type socket struct {
	host         *Host
	protocol     transport.Protocol
	local        transport.Addr
	binding      *Binding // nil until it is open
	member       list.Node[member]
	resetOnClose bool // a linger of zero: Close resets
	// The sizes that the program has asked for, or zero. They count where the Link sets none.
	readBuffer, writeBuffer int
	pacer                   wait.Pacer
	poll                    *poll        // nil unless its calls never wait
	gates                   [2]wait.Gate // by transport.Direction
	mu                      native.Mutex // only for the gates to let go of: the hub's baton guards the socket
}

// member is a connection, a listener or a datagram socket, as its host knows it.
type member interface {
	Close() error
	shut() bool
}

func (s *socket) init(h *Host, protocol transport.Protocol, local transport.Addr) {
	s.host = h
	s.protocol = protocol
	s.local = local
}

// open makes self, of which s is part, a user of b and one of the sockets that end with its host's life.
func (s *socket) open(self member, b *Binding) {
	s.binding = b
	b.users++
	s.member.Value = self
	s.host.sockets.PushBack(&s.member)
}

// shut marks s closed, and reports whether it was open.
func (s *socket) shut() bool {
	if s.closed() {
		return false
	}
	s.closeGates()
	s.host.sockets.Remove(&s.member)
	s.binding.Release()
	if s.poll != nil {
		s.poll.ready = nil // a peer may keep s for long
	}
	return true
}

// closed begins each call that does not ask who its caller is, and so enters the library for it.
func (s *socket) closed() bool {
	native.Reenter()
	return s.gates[transport.Read].Closed()
}

func (s *socket) closeGates() {
	s.gates[transport.Read].Close()
	s.gates[transport.Write].Close()
}

// changed has the waiting calls look again.
func (s *socket) changed() {
	s.gates[transport.Read].Changed()
	s.gates[transport.Write].Changed()
	s.ReportEvents()
}

// awaitInput is await for a read, which may take what arrived before its deadline.
func (s *socket) awaitInput(reason string, ready func() bool, held wait.Held) error {
	gate := &s.gates[transport.Read]
	err := s.await(transport.Read, reason, ready)
	if !gate.MayReadLate(err, held) {
		return err
	}
	if ready() {
		return nil
	}
	gate.FoundEmpty()
	return err
}

// await takes its turn among the calls in the direction dir, and waits until done is true.
func (s *socket) await(dir transport.Direction, reason string, done func() bool) error {
	return s.call(s.gates[dir].Await, reason, dir, done)
}

// call waits with a gate's Await or Watch. Nothing outside the hub can end the
// wait, so it counts towards a deadlock.
func (s *socket) call(await func(*wait.Call, error, func() bool) error, reason string, dir transport.Direction, done func() bool) error {
	t := core.Current()
	if world.Network(t) != s.host.world {
		return s.gates[transport.Read].CheckUntimed(unsupported("way in from outside its simulation"))
	}
	maySwitch := dir == transport.Read || s.pacer.Batched()
	seeded := ScheduleOf(t) != nil
	if maySwitch && seeded && s.host.world.switchesAt(reason) {
		t.GiveWay()
	}
	if s.poll != nil {
		return s.try(done)
	}
	cancelled := s.pacer.Begin(t, dir == transport.Write)
	s.mu.Lock()
	defer s.mu.Unlock()
	return await(&wait.Call{Task: t, Lock: &s.mu, Reason: reason, Kind: core.Inside}, cancelled, done)
}

func always() bool { return true }

func (s *socket) LocalAddr() net.Addr { return s.local.Net(s.protocol) }

func (s *socket) SetDeadline(dir transport.Direction, t time.Time) error {
	return s.gates[dir].SetDeadlineFor(core.Current(), dir == transport.Read, t)
}

// SetOption acts on the sizes of buffers, and on a linger of zero.
func (s *socket) SetOption(option transport.Option, value int) error {
	if s.closed() {
		return net.ErrClosed
	}
	switch option {
	case transport.Linger:
		s.resetOnClose = value == 0
	case transport.ReadBuffer:
		s.readBuffer = max(value, smallestBuffer)
	case transport.WriteBuffer:
		s.writeBuffer = max(value, smallestBuffer)
	}
	return nil
}

func (*socket) Raw() (syscall.RawConn, error) { return nil, unsupported("descriptors") }
func (*socket) File(string) (*os.File, error) { return nil, unsupported("descriptors") }

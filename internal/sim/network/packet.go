package network

import (
	"bytes"
	"cmp"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/base/ring"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/transport"
)

// LargestDatagram is what fits in an IPv4 packet.
const LargestDatagram = 65507

// DefaultTTL is the time to live of a datagram that is given none.
const DefaultTTL = 64

// Datagram is a message with its header. No router lies between hosts, so that arrives as it was sent.
type Datagram struct {
	From, To transport.Addr
	TOS, TTL uint8
	Payload  []byte
}

// packet is a UDP or Unix datagram socket.
type packet struct {
	socket
	queue  ring.Queue[Datagram]
	queued int // bytes

	// Only for UDP.
	lastArrival map[*Host]time.Time // when the latest datagram that it sent in order reaches each host
	refused     bool                // its peer's port was closed, and no call has said so yet

	// Only for Unix.
	peer        *packet   // nil unless connected
	heldSenders []*packet // that found no room here
}

// Packet returns a datagram socket at whatever address b has, or comes to have.
func (b *Binding) Packet() Packet { return b.newPacket() }

func (b *Binding) newPacket() *packet {
	p := &packet{lastArrival: map[*Host]time.Time{}}
	p.init(b.host, b.Protocol, transport.Addr{})
	p.open(p, b)
	b.packet = p
	return p
}

func (p *packet) Connect(remote transport.Addr) error {
	switch {
	case p.closed():
		return net.ErrClosed
	case p.protocol.IsUnix():
		return p.connectUnix(remote.Path)
	}
	remote, err := p.binding.destination(remote)
	if err == nil {
		p.binding.remote = remote
	}
	return os.NewSyscallError("connect", err)
}

func (p *packet) LocalAddr() net.Addr { return p.binding.Local().Net(p.protocol) }

func (p *packet) RemoteAddr() net.Addr {
	switch {
	case p.peer != nil:
		return p.peer.LocalAddr()
	case p.binding.remote.IP.IsValid():
		return p.binding.remote.Net(p.protocol)
	}
	return nil
}

func (p *packet) WaitReadable() error {
	return p.awaitInput("read", p.readable, p.held)
}

func (p *packet) held() (amount int, inMessages bool) { return p.queue.Len(), true }

func (p *packet) readable() bool { return p.queue.Len() > 0 || p.refused }

func (p *packet) Pending() bool { return !p.closed() && p.queue.Len() > 0 }

func (p *packet) Unread() int {
	if p.queue.Len() == 0 {
		return 0
	}
	return len(p.queue.At(0).Payload)
}

func (p *packet) TakeError() error {
	if !p.refused {
		return nil
	}
	p.refused = false
	return syscall.ECONNREFUSED
}

func (p *packet) Receive(peek bool) (Datagram, error) {
	if err := p.WaitReadable(); err != nil {
		return Datagram{}, err
	}
	p.gates[transport.Read].Consumed(0)
	if err := p.TakeError(); err != nil {
		return Datagram{}, os.NewSyscallError("read", err)
	}
	if peek {
		return *p.queue.At(0), nil
	}
	d := p.queue.Pop()
	p.queued -= len(d.Payload)
	p.wakeSenders()
	return d, nil
}

func (p *packet) Read(b []byte) (int, error) {
	if len(b) == 0 && !p.closed() {
		return 0, core.Current().Checkpoint()
	}
	n, _, err := p.ReadFrom(b)
	return n, err
}

func (p *packet) ReadFrom(b []byte) (int, transport.Addr, error) {
	m, err := p.ReadMessage(b, nil)
	return m.N, m.From, err
}

func (p *packet) ReadMessage(b, _ []byte) (transport.Message, error) {
	d, err := p.Receive(false)
	m := transport.Message{N: copy(b, d.Payload), From: d.From}
	if m.N < len(d.Payload) {
		m.Flags = truncatedFlag
	}
	return m, err
}

func (p *packet) Write(b []byte) (int, error) { return p.WriteTo(b, transport.Addr{}) }

func (p *packet) WriteMessage(b, control []byte, to *transport.Addr) (n, controlN int, err error) {
	switch {
	case len(control) > 0:
		err = unsupported("control messages under netshim")
	case to == nil:
		n, err = p.Write(b)
	default:
		n, err = p.WriteTo(b, *to)
	}
	return n, 0, err
}

func (p *packet) WriteTo(b []byte, to transport.Addr) (int, error) {
	if err := p.Send(Datagram{To: to, TTL: DefaultTTL, Payload: bytes.Clone(b)}); err != nil {
		return 0, err
	}
	return len(b), nil
}

func (p *packet) Send(d Datagram) error {
	defer p.pacer.EndWrite(core.Current())
	if err := p.await(transport.Write, "write", always); err != nil {
		return err
	}
	if p.protocol.IsUnix() {
		return p.sendUnix(d)
	}
	if len(d.Payload) > LargestDatagram {
		return os.NewSyscallError("sendto", syscall.EMSGSIZE)
	}
	if err := p.address(&d); err != nil {
		return os.NewSyscallError("write", err)
	}
	if err := p.TakeError(); err != nil {
		return os.NewSyscallError("write", err)
	}
	w := p.host.world
	if host := w.hostAt(p.host, d.To.IP); host != nil && w.reaches(p.host, host) {
		link := w.link(p.host, host)
		p.launch(d, host, link)
		if w.meets("a datagram that arrives twice", link.Duplication) {
			p.launch(d, host, link)
		}
	}
	return nil
}

// address fills in what the sender has left out of d's addresses.
func (p *packet) address(d *Datagram) (err error) {
	b := p.binding
	d.To = cmp.Or(d.To, b.remote)
	switch {
	case d.To == transport.Addr{}:
		return syscall.EDESTADDRREQ
	case d.To.Port == 0:
		return syscall.EINVAL
	case p.host.world.hostAt(p.host, d.From.IP) != p.host:
		return syscall.ENETUNREACH
	}
	d.To, err = b.destination(d.To)
	if d.From.IsWildcard() {
		d.From = b.source(d.To)
	}
	d.From.Port = b.local.Port
	return err
}

func (p *packet) launch(d Datagram, host *Host, link Link) {
	w := p.host.world
	now := core.CurrentHub().Now()
	lost := w.meets("a lost datagram", link.Loss)
	delay := w.latency(link)
	if w.meets("a datagram that is overtaken", link.Reordering) {
		delay += link.MaxLatency + time.Millisecond // so that what follows can overtake it
	} else {
		delay = max(delay, p.lastArrival[host].Sub(now))
		p.lastArrival[host] = now.Add(delay)
	}
	core.CurrentHub().NewTimer(nil, func() {
		fate := "lost"
		switch receiver := host.receiver(p.protocol, d.From, d.To); {
		case lost || !w.reaches(p.host, host):
		case receiver == nil:
			fate = "refused"
			p.bounce(d, host, link)
		case receiver.packet.hasRoom(d, p.host):
			fate = "delivered"
			receiver.packet.push(d)
		}
		w.noteMessage(host, Message{From: p.host.Name, FromPort: d.From.Port, ToPort: d.To.Port, Kind: "datagram", Flight: delay}, d.Payload, fate)
	}).Reset(delay)
}

// bounce sends back host's notice that d's port is closed. Only a socket that is connected to that gets it.
func (p *packet) bounce(d Datagram, host *Host, link Link) {
	if d.To != p.binding.remote {
		return
	}
	w := p.host.world
	core.CurrentHub().NewTimer(nil, func() {
		p.refused = p.refused || w.reaches(host, p.host)
		p.changed()
	}).Reset(w.latency(link))
}

// hasRoom reports whether p can queue d. As on Linux, the last datagram may overfill a buffer that the program has sized.
func (p *packet) hasRoom(d Datagram, from *Host) bool {
	size := p.host.world.link(from, p.host).Buffer
	if size == 0 && p.readBuffer != 0 {
		return p.queued < p.readBuffer
	}
	return p.queued+len(d.Payload) <= cmp.Or(size, defaultBuffer)
}

func (p *packet) push(d Datagram) {
	p.queue.Push(d)
	p.queued += len(d.Payload)
	p.changed()
}

func (*packet) Shutdown(transport.Direction) error { return unsupported("half close for datagrams") }
func (*packet) WaitHangup() error                  { return unsupported("hang-up for datagrams") }

func (p *packet) Close() error {
	if !p.shut() {
		return net.ErrClosed
	}
	p.binding.packet = nil
	p.wakeSenders()
	return nil
}

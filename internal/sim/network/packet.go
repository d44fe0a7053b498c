package network

import (
	"bytes"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/base/ring"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/transport"
)

// largestDatagram is what fits in an IPv4 packet.
const largestDatagram = 65507

// packet is a UDP socket.
type packet struct {
	socket
	remote      transport.Addr // zero unless connected
	queue       ring.Queue[datagram]
	queued      int                 // bytes
	lastArrival map[*Host]time.Time // when the latest datagram that it sent in order reaches each host
	refused     bool                // its peer's port was closed, and no call has said so yet
}

type datagram struct {
	from    transport.Addr
	payload []byte
}

func (p *packet) connected() bool { return p.remote.IP.IsValid() }

func (p *packet) RemoteAddr() net.Addr {
	if !p.connected() {
		return nil
	}
	return p.remote.Net(p.protocol)
}

func (p *packet) WaitReadable() error {
	return p.awaitInput("read", p.readable, p.held)
}

func (p *packet) held() (amount int, inMessages bool) { return p.queue.Len(), true }

func (p *packet) readable() bool { return p.queue.Len() > 0 || p.refused }

func (p *packet) Pending() bool { return !p.closed() && p.queue.Len() > 0 }

func (p *packet) reportRefusal(call string) error {
	p.refused = false
	return os.NewSyscallError(call, syscall.ECONNREFUSED)
}

func (p *packet) ReadFrom(b []byte) (int, transport.Addr, error) {
	if err := p.WaitReadable(); err != nil {
		return 0, transport.Addr{}, err
	}
	p.gates[transport.Read].Consumed(0)
	if p.refused {
		return 0, transport.Addr{}, p.reportRefusal("read")
	}
	d := p.queue.Pop()
	p.queued -= len(d.payload)
	return copy(b, d.payload), d.from, nil
}

func (p *packet) Read(b []byte) (int, error) {
	if len(b) == 0 && !p.closed() {
		return 0, core.Current().Checkpoint()
	}
	n, _, err := p.ReadFrom(b)
	return n, err
}

func (p *packet) ReadMessage(b, _ []byte) (transport.Message, error) {
	n, from, err := p.ReadFrom(b)
	return transport.Message{N: n, From: from}, err
}

func (p *packet) Write(b []byte) (int, error) {
	if !p.connected() && !p.closed() {
		return 0, os.NewSyscallError("write", syscall.EDESTADDRREQ)
	}
	return p.WriteTo(b, p.remote)
}

func (p *packet) WriteMessage(b, control []byte, to *transport.Addr) (n, controlN int, err error) {
	switch {
	case len(control) > 0:
		err = unsupported("control messages")
	case to == nil:
		n, err = p.Write(b)
	default:
		n, err = p.WriteTo(b, *to)
	}
	return n, 0, err
}

func (p *packet) WriteTo(b []byte, to transport.Addr) (int, error) {
	defer p.pacer.EndWrite(core.Current())
	if err := p.await(transport.Write, "write", always); err != nil {
		return 0, err
	}
	if len(b) > largestDatagram {
		return 0, os.NewSyscallError("sendto", syscall.EMSGSIZE)
	}
	if p.refused {
		return 0, p.reportRefusal("write")
	}
	if to.IsWildcard() {
		to.IP = loopback
	}
	w := p.host.world
	if host := w.hostAt(p.host, to.IP); host != nil && w.reaches(p.host, host) {
		link := w.link(p.host, host)
		d := datagram{p.host.source(p.local, to), bytes.Clone(b)}
		p.launch(d, host, to, link)
		if w.meets("a datagram that arrives twice", link.Duplication) {
			p.launch(d, host, to, link)
		}
	}
	return len(b), nil
}

func (p *packet) launch(d datagram, host *Host, to transport.Addr, link Link) {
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
		switch receiver := host.packets[portOf(to)]; {
		case lost || !w.reaches(p.host, host):
		case !receiver.wants(d, to):
			fate = "refused"
			p.bounce(host, link)
		case receiver.accept(d, link.Buffer):
			fate = "delivered"
		}
		w.noteMessage(host, Message{From: p.host.Name, FromPort: d.from.Port, ToPort: to.Port, Kind: "datagram", Flight: delay}, d.payload, fate)
	}).Reset(delay)
}

// bounce sends back host's notice that a port is closed. Only a connected socket gets it.
func (p *packet) bounce(host *Host, link Link) {
	if !p.connected() {
		return
	}
	w := p.host.world
	core.CurrentHub().NewTimer(nil, func() {
		p.refused = p.refused || w.reaches(host, p.host)
		p.changed()
	}).Reset(w.latency(link))
}

// wants reports whether d is for p, which may be nil.
func (p *packet) wants(d datagram, to transport.Addr) bool {
	if p == nil || !receivesAt(p.local, to) {
		return false
	}
	return !p.connected() || d.from == p.remote
}

// accept queues d if there is room.
func (p *packet) accept(d datagram, buffer int) bool {
	if p.queued+len(d.payload) > buffer {
		return false
	}
	p.queue.Push(d)
	p.queued += len(d.payload)
	p.changed()
	return true
}

func (*packet) Shutdown(transport.Direction) error { return unsupported("half close for datagrams") }
func (*packet) WaitHangup() error                  { return unsupported("hang-up for datagrams") }

func (p *packet) Close() error {
	if !p.shut() {
		return net.ErrClosed
	}
	delete(p.host.packets, portOf(p.local))
	return nil
}

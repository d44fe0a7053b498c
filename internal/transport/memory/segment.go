package memory

import (
	"time"

	"github.com/greenhub/greenhub/internal/ring"
	"github.com/greenhub/greenhub/internal/sched"
)

type segmentKind string

const (
	syn    segmentKind = "connect"
	synAck segmentKind = "accept"
	data   segmentKind = "data"
	fin    segmentKind = "end"
	reset  segmentKind = "reset"
)

// segment is a piece of a stream on its way. None is lost or overtaken: while the
// peer is out of reach they wait, as if being retransmitted.
type segment struct {
	kind    segmentKind
	payload []byte
	due     time.Time
}

func (c *conn) send(s segment) {
	h, w := sched.CurrentHub(), c.host.world
	if h == nil {
		return // the simulation is over
	}
	latency := w.latency(w.link(c.host, c.peer.host))
	s.due = h.Now().Add(latency)
	c.outbound.Push(s)
	c.inFlight += len(s.payload)
	if c.outbound.Len() == 1 {
		c.courier.Reset(latency)
	}
}

// deliver is the courier: it hands over the segments that are due.
func (c *conn) deliver() {
	w, now := c.host.world, sched.Now()
	for c.outbound.Len() > 0 {
		if due := c.outbound.At(0).due; due.After(now) {
			c.courier.Reset(due.Sub(now))
			return
		}
		if c.heldUp = !w.reaches(c.host, c.peer.host); c.heldUp {
			return
		}
		s := c.outbound.Pop()
		c.inFlight -= len(s.payload)
		w.notef("%s:%d to %s:%d: %s, %d bytes", c.host.Name, c.local.Port, c.peer.host.Name, c.peer.local.Port, s.kind, len(s.payload))
		c.peer.receive(s)
	}
	c.forgetIfDone()
}

func (c *conn) receive(s segment) {
	switch {
	case s.kind == reset:
		c.breakOff()
	case s.kind == syn:
		c.answer()
	case s.kind == fin:
		c.readEnded = true
	case c.closed || c.broken:
		c.send(segment{kind: reset})
	case s.kind == synAck:
		c.established = true
	default:
		c.received.Write(s.payload)
	}
	c.changed()
}

// answer opens c if something is listening at its address.
func (c *conn) answer() {
	l := c.host.listeners[portOf(c.local)]
	if l == nil || !hears(l.local, c.local) {
		c.closed = true
		c.send(segment{kind: reset})
		return
	}
	c.established = true
	c.enrol()
	c.send(segment{kind: synAck})
	l.backlog.Push(c)
	l.changed()
}

func (c *conn) breakOff() {
	c.resetUnseen = c.resetUnseen || !c.broken
	c.broken = true
	c.dropOutbound()
	c.changed()
}

func (c *conn) dropOutbound() {
	c.outbound, c.inFlight, c.heldUp = ring.Queue[segment]{}, 0, false
	c.courier.Stop()
}

// forgetIfDone keeps a long run from piling up finished connections.
func (c *conn) forgetIfDone() {
	if c.closed && c.peer.closed && c.outbound.Len()+c.peer.outbound.Len() == 0 {
		c.host.world.conns.Remove(&c.tracked)
		c.host.world.conns.Remove(&c.peer.tracked)
	}
}

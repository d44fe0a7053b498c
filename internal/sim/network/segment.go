package network

import (
	"bytes"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/base/ring"
	"github.com/greenhub/greenhub/internal/sched/core"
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
	kind      segmentKind
	payload   []byte
	sent, due time.Time
}

func (c *conn) send(s segment) {
	h := core.CurrentHub()
	w := c.host.world
	if h == nil {
		return // the simulation is over
	}
	latency := w.latency(w.link(c.host, c.peer.host))
	s.sent = h.Now()
	s.due = s.sent.Add(latency)
	c.outbound.Push(s)
	c.inFlight += len(s.payload)
	if c.outbound.Len() == 1 {
		c.delivery.Reset(latency)
	}
}

// deliver hands over the segments that are due.
func (c *conn) deliver() {
	w := c.host.world
	now := core.CurrentHub().Now()
	for c.outbound.Len() > 0 {
		if due := c.outbound.At(0).due; due.After(now) {
			c.delivery.Reset(due.Sub(now))
			return
		}
		if !w.reaches(c.host, c.peer.host) {
			if c.crashed {
				c.loseData(0) // nobody is left to send it again
			}
			c.heldUp = c.outbound.Len() > 0
			c.watchPeer()
			break
		}
		s := c.outbound.Pop()
		c.keepAlive.delivered()
		c.inFlight -= len(s.payload)
		m := Message{From: c.host.Name, FromPort: c.local.Port, ToPort: c.peer.local.Port, Kind: string(s.kind), Flight: now.Sub(s.sent)}
		w.noteMessage(c.peer.host, m, s.payload, "")
		c.peer.receive(s)
	}
	c.forgetIfDone()
}

func (c *conn) receive(s segment) {
	switch {
	case s.kind == reset:
		c.breakOff(syscall.ECONNRESET)
	case s.kind == syn:
		c.answer()
	case s.kind == fin && !c.gone():
		c.peerEnded = true
		c.readEnded = true
	case c.closed() || c.broken:
		c.send(segment{kind: reset})
	case s.kind == synAck:
		c.established = true
	default:
		c.received.Write(s.payload)
		if c.keepsBounds() {
			c.records.Push(len(s.payload))
		}
	}
	c.changed()
}

// answer opens c if something is listening at its address.
func (c *conn) answer() {
	b := c.host.receiver(c.protocol, c.peer.local, c.local)
	if b == nil {
		c.closeGates()
		c.send(segment{kind: reset})
		return
	}
	c.send(segment{kind: synAck})
	b.listener.admit(c)
}

// gone reports whether c's host would answer anything for it with a reset.
func (c *conn) gone() bool { return c.crashed || c.broken }

// breakOff ends c without a word to its peer.
func (c *conn) breakOff(why syscall.Errno) {
	switch { // as on Linux
	case why != syscall.ECONNRESET:
	case !c.established:
		why = syscall.ECONNREFUSED
	case c.peerEnded:
		why = syscall.EPIPE
	}
	if !c.broken {
		c.broken = true
		c.unreported = why
	}
	c.dropOutbound()
	c.keepAlive.stop()
	c.changed()
}

// crash takes c, which is closed, down with its host. What had left the host may
// still arrive.
func (c *conn) crash() {
	c.crashed = true
	c.withdrawDial()
	if c.heldUp {
		c.loseData(0)
	} else {
		c.loseSomeData()
	}
	c.keepAlive.stop()
	c.stopDialTimer()
	c.received = bytes.Buffer{}
	c.records = ring.Queue[int]{}
	c.peer.changed() // a writer with no room has to try, to learn of this
	c.forgetIfDone()
}

// withdrawDial drops a dial that has not arrived, if there is one, and so breaks c.
// A kernel would never hand that connection to Accept.
func (c *conn) withdrawDial() {
	if c.outbound.Len() == 0 || c.outbound.At(0).kind != syn {
		return
	}
	c.dropOutbound()
	c.broken = true
	c.peer.closeGates()
}

// loseSomeData lets the seed say how much of outbound was already on the wire.
func (c *conn) loseSomeData() {
	if n := c.outbound.Len(); n > 0 {
		c.loseData(c.host.world.random.IntN(n + 1))
	}
}

// loseData drops the data and the end of stream from outbound, but leaves its first
// onWire segments alone.
func (c *conn) loseData(onWire int) {
	for i := range c.outbound.Len() {
		s := c.outbound.Pop()
		losable := s.kind == data || s.kind == fin
		if i < onWire || !losable {
			c.outbound.Push(s)
		} else {
			c.inFlight -= len(s.payload)
		}
	}
	if c.outbound.Len() == 0 {
		c.dropOutbound()
	}
}

func (c *conn) dropOutbound() {
	c.outbound = ring.Queue[segment]{}
	c.inFlight = 0
	c.heldUp = false
	c.keepAlive.delivered()
	c.delivery.Stop()
}

// forgetIfDone keeps a long run from piling up finished connections.
func (c *conn) forgetIfDone() {
	if !c.finished() || !c.peer.finished() {
		return
	}
	for _, end := range [...]*conn{c, c.peer} {
		end.dropOutbound()
		end.keepAlive.stop()
		c.host.world.conns.Remove(&end.tracked)
	}
}

// finished reports whether c is closed or was never opened, and has nothing on the wire.
func (c *conn) finished() bool {
	unused := c.closed() || c.binding == nil
	return unused && (c.outbound.Len() == 0 || c.heldUp)
}

package network

import (
	"cmp"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/transport"
)

// retransmitTimeout is about when Linux gives up on data that is not acknowledged.
const retransmitTimeout = 15 * time.Minute

// keepAlive is how a conn comes to give up on a silent peer. Its timer runs only while
// the peer is lost, or a healthy idle connection would hide every deadlock.
type keepAlive struct {
	enabled        bool
	idle, interval time.Duration
	count          int
	userTimeout    time.Duration // if set, it takes the place of count and of retransmitTimeout

	timer     *core.Timer // nil until needed
	probing   bool
	missed    int       // probes that got no answer
	heldSince time.Time // zero unless outbound has been stuck
}

// defaultKeepAlive holds Linux's settings, for a connection that is given none.
var defaultKeepAlive = keepAlive{idle: 2 * time.Hour, interval: 75 * time.Second, count: 9}

func (v *keepAlive) stop() {
	v.probing = false
	if v.timer != nil {
		v.timer.Stop()
	}
}

// delivered ends the wait for data that was stuck, if there was one.
func (v *keepAlive) delivered() {
	if !v.heldSince.IsZero() {
		v.heldSince = time.Time{}
		v.stop()
	}
}

// SetOption adds the keep-alive options to those of any socket, and lets writers use a larger buffer.
func (c *conn) SetOption(option transport.Option, value int) error {
	if err := c.socket.SetOption(option, value); err != nil {
		return err
	}
	v := &c.keepAlive
	switch option {
	case transport.KeepAlive:
		v.enabled = value != 0
	case transport.KeepAliveIdle:
		v.idle = time.Duration(value) * time.Second
	case transport.KeepAliveInterval:
		v.interval = time.Duration(value) * time.Second
	case transport.KeepAliveCount:
		v.count = value
	case transport.ReadBuffer, transport.WriteBuffer:
		c.changed()
		c.peer.changed()
		return nil
	default:
		return nil
	}
	c.keepAlive.probing = false // start again, with the new times
	c.watchPeer()
	return nil
}

func (c *conn) SetUserTimeout(d time.Duration) {
	c.keepAlive.userTimeout = d
	if c.dialTimer != nil && d > 0 {
		c.dialTimer.Reset(min(d, connectTimeout))
	}
	c.watchPeer()
}

// exhausted reports whether enough probes have got no answer.
func (v *keepAlive) exhausted() bool {
	if v.userTimeout == 0 {
		return v.missed >= v.count
	}
	silence := v.idle + time.Duration(v.missed)*v.interval
	return v.missed > 0 && silence >= v.userTimeout
}

// watchPeers must be called whenever hosts may have lost each other.
func (w *World) watchPeers() {
	for c := range w.conns.All() {
		c.watchPeer()
	}
}

func (c *conn) peerLost() bool { return c.peer.gone() || !c.host.world.reaches(c.host, c.peer.host) }

func (c *conn) wantsProbes() bool { return c.keepAlive.enabled && !c.closed() && c.peerLost() }

// watchPeer arms the timer if there is something to give up on. As in a kernel,
// data that is stuck takes the place of the probes.
func (c *conn) watchPeer() {
	v := &c.keepAlive
	h := core.CurrentHub()
	live := h != nil && c.established && !c.gone()
	if !live {
		return
	}
	if !c.heldUp && !c.wantsProbes() {
		return
	}
	if v.timer == nil {
		v.timer = h.NewTimer(nil, c.checkPeer)
	}
	switch {
	case c.heldUp:
		if v.heldSince.IsZero() {
			v.heldSince = h.Now()
		}
		v.probing = false
		v.timer.Reset(cmp.Or(v.userTimeout, retransmitTimeout) - h.Now().Sub(v.heldSince))
	case !v.probing && v.heldSince.IsZero():
		v.probing = true
		v.missed = 0
		v.timer.Reset(v.idle)
	}
}

func (c *conn) checkPeer() {
	switch v := &c.keepAlive; {
	case !v.probing && c.heldUp:
		c.giveUp(syscall.ETIMEDOUT)
	case !v.probing || !c.wantsProbes():
		v.probing = false
		c.watchPeer()
	case c.host.world.reaches(c.host, c.peer.host): // and the peer is gone
		c.giveUp(syscall.ECONNRESET)
	case v.exhausted():
		c.giveUp(syscall.ETIMEDOUT)
	default:
		v.missed++
		v.timer.Reset(v.interval)
	}
}

func (c *conn) giveUp(why syscall.Errno) {
	what := "timed out"
	if why == syscall.ECONNRESET {
		what = "keep-alive finds the peer gone"
	}
	c.host.world.noteFault(c.host, "%s:%d to %s:%d: %s", c.host.Name, c.local.Port, c.peer.host.Name, c.peer.local.Port, what)
	c.breakOff(why)
	c.peer.watchPeer()
	c.forgetIfDone()
}

// Package baton passes control between the greenlets of an unpatched build.
package baton

import "github.com/greenhub/greenhub/internal/core"

// Channel gives each greenlet a goroutine and a channel. A greenlet that parks
// chooses its successor and hands over directly; the loop goroutine is woken only
// for callbacks.
type Channel struct {
	hub    *core.Hub
	toLoop chan core.Job
	made   uint64
}

// NewChannel returns a channel baton for h.
func NewChannel(h *core.Hub) *Channel { return &Channel{hub: h, toLoop: make(chan core.Job, 1)} }

// Goroutines counts those that b has started.
func (b *Channel) Goroutines() uint64 { return b.made }

func (b *Channel) Lend(t *core.Task) core.Job {
	b.handTo(core.Job{Task: t})
	j := <-b.toLoop
	b.hub.Take(nil)
	return j
}

func (b *Channel) Suspend(t *core.Task) {
	if j := b.hub.Next(); j.Task != t {
		token, ok := t.Carrier().(chan struct{})
		if !ok { // most greenlets that never park never need one
			token = make(chan struct{}, 1)
			t.SetCarrier(token)
		}
		b.handTo(j)
		<-token
	}
	b.hub.Take(t)
}

// handTo passes the baton on. The caller must touch no hub state afterwards.
func (b *Channel) handTo(j core.Job) {
	if j.Task == nil {
		b.toLoop <- j
	} else if token, started := j.Task.Carrier().(chan struct{}); started {
		token <- struct{}{}
	} else {
		b.made++
		go b.carry(j.Task)
	}
}

func (b *Channel) carry(t *core.Task) {
	defer func() { b.handTo(b.hub.Next()) }() // deferred, to survive runtime.Goexit
	t.Run()
}

func (b *Channel) Close() {}

// Package baton passes control between the greenlets of an unpatched build.
package baton

import (
	"github.com/greenhub/greenhub/internal/base/ring"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// pollsUntilBusy is how many polls a greenlet leaves to the loop before it counts as busy.
const pollsUntilBusy = 32

// Channel gives each greenlet a goroutine and a channel. A greenlet that parks
// chooses its successor and hands over directly.
//
// A poll would double the stack of a greenlet that waits for I/O, so the loop goroutine
// polls for those. A busy one still polls for itself, since the two hand-offs may
// each wake a thread.
//
// A goroutine ends with its greenlet. But one whose greenlet dozes goes on to run others that
// have dozed, with no hand-off, and when some other job is next it waits to be needed again.
type Channel struct {
	unpatched
	toLoop   chan core.Job              // given the zero Job, the loop chooses the next job itself
	starting *core.Task                 // the greenlet that the goroutine which was last started or freed is to run
	start    func()                     // carry, bound once so that a go statement allocates nothing
	spare    ring.Spares[chan struct{}] // the channels of greenlets that have ended
	free     ring.Spares[chan struct{}] // the channels of goroutines that have no greenlet
	pollers  [64]poller                 // by task id
}

// poller counts the polls that a greenlet has needed since it took its place in Channel.pollers.
type poller struct{ id, polls uint64 }

// NewChannel returns a channel baton for h.
func NewChannel(h *core.Hub) *Channel {
	b := &Channel{unpatched: unpatched{h}, toLoop: make(chan core.Job, 1)}
	b.start = b.carry
	return b
}

func (b *Channel) Lend(t *core.Task) core.Job {
	b.handTo(core.Job{Task: t})
	j := <-b.toLoop
	b.hub.Take(nil)
	if j.Call == nil {
		return b.hub.Next(false)
	}
	return j
}

func (b *Channel) Suspend(t *core.Task) {
	shallow := t.WaitsOutside() && t.Request() == nil // a handler's stack has grown already
	j := b.hub.Next(shallow)
	needsPoll := shallow && j.Task == nil && j.Call == nil
	if needsPoll && b.busy(t) {
		j = b.hub.Next(false)
	}
	if j.Task != t {
		token := t.Carrier().(chan struct{})
		b.handTo(j)
		<-token
	}
	b.hub.Resume(t)
}

// busy counts a poll that t needs, and reports whether it has needed many of late.
func (b *Channel) busy(t *core.Task) bool {
	p := &b.pollers[t.ID()%uint64(len(b.pollers))]
	if p.id != t.ID() {
		*p = poller{id: t.ID()}
	}
	p.polls++
	return p.polls > pollsUntilBusy
}

// handTo passes the baton on. The caller must touch no hub state afterwards.
func (b *Channel) handTo(j core.Job) {
	if j.Task == nil {
		b.toLoop <- j
	} else if token, started := j.Task.Carrier().(chan struct{}); started {
		token <- struct{}{}
	} else {
		b.findGoroutine(j.Task)
	}
}

// findGoroutine has t run by a free goroutine if it has dozed, and otherwise by a new one.
func (b *Channel) findGoroutine(t *core.Task) {
	b.starting = t
	if t.Dozing() && len(b.free) > 0 {
		b.free.Pop() <- struct{}{}
	} else {
		go b.start()
	}
}

// carry is the goroutine of one greenlet. Its frame lies under the greenlet's, and is kept small.
func (b *Channel) carry() {
	defer b.carryOn() // deferred, to survive runtime.Goexit
	b.equip().Run()
}

// carryOn follows a greenlet's run. If that is dozing, the goroutine goes on to run others that have dozed.
func (b *Channel) carryOn() {
	t := b.hub.Running()
	token := t.Carrier().(chan struct{})
	defer func() {
		if t != nil {
			t.SetCarrier(nil)
			b.retire(token)
		}
	}()
	for t.Dozing() && !b.free.Full() {
		t.SetCarrier(nil)
		t = b.nextDozer(token)
		if t != nil {
			t.Run()
		}
	}
}

// nextDozer returns the next greenlet for the calling goroutine to run, or nil once the hub has ended.
func (b *Channel) nextDozer(token chan struct{}) *core.Task {
	j := b.hub.Next(false)
	t := j.Task
	if !t.Dozing() {
		b.free.Push(token)
		b.handTo(j)
		if _, open := <-token; !open {
			return nil
		}
		t = b.takeStarting()
	}
	t.SetCarrier(token)
	return t
}

// equip gives the starting greenlet its channel now, while there is room on the stack to allocate one.
func (b *Channel) equip() *core.Task {
	t := b.takeStarting()
	if len(b.spare) > 0 {
		t.SetCarrier(b.spare.Pop())
	} else {
		t.SetCarrier(make(chan struct{}, 1))
	}
	return t
}

func (b *Channel) takeStarting() *core.Task {
	t := b.starting
	b.starting = nil
	return t
}

// retire keeps the channel of a greenlet that has ended, and passes the baton on.
func (b *Channel) retire(token chan struct{}) {
	b.spare.Push(token)
	b.handTo(b.hub.Next(false))
}

func (b *Channel) Close() {
	for len(b.free) > 0 {
		close(b.free.Pop())
	}
}

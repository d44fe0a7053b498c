// Package baton passes control between the greenlets of an unpatched build.
package baton

import "github.com/greenhub/greenhub/internal/sched/core"

const (
	// mostSpare bounds what a baton keeps for greenlets yet to be spawned.
	mostSpare = 256
	// pollsUntilBusy is how many polls a greenlet leaves to the loop before it counts as busy.
	pollsUntilBusy = 32
)

// Channel gives each greenlet a goroutine and a channel. A greenlet that parks
// chooses its successor and hands over directly.
//
// A poll would double the stack of a greenlet that waits for I/O, so the loop goroutine
// polls for those. A busy one still polls for itself, since the two hand-offs may
// each wake a thread.
//
// Channels are reused, but goroutines are not: only a traceback tells whether a greenlet
// has ended under runtime.LockOSThread, and that costs more than a new goroutine.
type Channel struct {
	unpatched
	toLoop   chan core.Job   // given the zero Job, the loop chooses the next job itself
	starting *core.Task      // the greenlet that the newest goroutine is to run
	start    func()          // carry, bound once so that a go statement allocates nothing
	spare    []chan struct{} // the channels of greenlets that have ended
	pollers  [64]poller      // by task id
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
	shallow := t.WaitsOutside()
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
		b.starting = j.Task
		go b.start()
	}
}

// carry is the goroutine of one greenlet.
func (b *Channel) carry() {
	t := b.starting
	token := b.equip(t)
	defer b.retire(token) // deferred, to survive runtime.Goexit
	t.Run()
}

// equip gives t its channel now, while there is room on the stack to allocate one.
func (b *Channel) equip(t *core.Task) (token chan struct{}) {
	if last := len(b.spare) - 1; last >= 0 {
		token = b.spare[last]
		b.spare = b.spare[:last]
	} else {
		token = make(chan struct{}, 1)
	}
	b.starting = nil
	t.SetCarrier(token)
	return token
}

// retire keeps the channel of a greenlet that has ended, and passes the baton on.
func (b *Channel) retire(token chan struct{}) {
	if len(b.spare) < mostSpare {
		b.spare = append(b.spare, token)
	}
	b.handTo(b.hub.Next(false))
}

func (b *Channel) Close() {}

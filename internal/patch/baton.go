// Package patch is the library's side of the patched runtime, whose own side is in
// package overlay.
package patch

import (
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/base/ring"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/world"
)

// Baton is the baton of every patched build, whichever kind was asked for. The runtime
// passes it from goroutine to goroutine.
//
// A greenlet made by a go statement is a goroutine in every other respect. The
// hub neither kills it nor waits for it, and keeps running it after Run returns.
type Baton struct {
	hub          *core.Hub
	handle, loop native.Handle

	forLoop core.Job // what a greenlet chose that only the loop can do
	chosen  bool     // forLoop is set

	start func()                     // carry, bound once
	free  ring.Spares[native.Handle] // the marks of goroutines that have no greenlet
}

// NewBaton returns the runtime's baton for h.
func NewBaton(h *core.Hub) *Baton {
	b := &Baton{hub: h}
	b.start = b.carry
	b.handle, b.loop = native.Patch.NewHub((*host)(b))
	native.Daemon(func() {
		for native.Patch.AwaitErrand(b.handle) {
			h.Nudge()
		}
	})
	return b
}

// Join makes the calling goroutine a greenlet of b's hub.
func (b *Baton) Join() { native.Patch.Join(b.handle) }

func (b *Baton) Lend(t *core.Task) core.Job {
	native.Patch.Switch(b.give(t))
	b.hub.Take(nil)
	if !b.chosen {
		return b.hub.Next(false)
	}
	j := b.forLoop
	b.forLoop = core.Job{}
	b.chosen = false
	return j
}

func (b *Baton) Suspend(t *core.Task) {
	if b.hub.Config().Sealed { // a simulation may end t where it stands, so t must not be the one choosing
		native.Patch.Switch(b.loop)
		return
	}
	native.Patch.BeginSuspend() // the hub's own waits, in Next, keep the baton
	j := b.hub.Next(false)
	if j.Task == t {
		b.hub.Take(t)
	} else {
		b.switchTo(j)
	}
	native.Patch.EndSuspend()
}

// switchTo passes the baton on for j, and returns once it is the caller's again.
func (b *Baton) switchTo(j core.Job) {
	if j.Task != nil {
		native.Patch.Switch(b.give(j.Task))
		return
	}
	b.forLoop = j
	b.chosen = true
	native.Patch.Switch(b.loop)
}

// successor returns the mark that gets the baton from a greenlet that may hold the
// runtime's locks. Whatever could block is left to the loop.
func (b *Baton) successor() native.Handle {
	b.collect(false)
	b.hub.QuickTurn()
	j := b.hub.Next(true)
	if j.Task != nil && j.Task.Carrier() != nil {
		return b.give(j.Task)
	}
	b.forLoop = j
	b.chosen = j.Task != nil || j.Call != nil
	return b.loop
}

// give returns t's mark. It does t's share of taking the baton too, since t may
// resume in the middle of a native wait.
func (b *Baton) give(t *core.Task) native.Handle {
	mark, started := t.Carrier().(native.Handle)
	if !started {
		mark = b.findGoroutine(t)
		pair(t, mark)
	}
	b.hub.Give(t, native.Patch.MarkID(mark))
	return mark
}

// QueueErrorHandler gives the handler a greenlet. It must be able to wait, since a parked
// greenlet may hold the logger's lock.
func (b *Baton) QueueErrorHandler(call func()) {
	t := b.hub.NewTask(func() error {
		call()
		return nil
	})
	t.Place(nil)
	t.SuppressReport()
	t.StartAnyway(b.hub.Held())
}

func (b *Baton) Collect() { b.collect(true) }

// collect queues the greenlets that the runtime has made ready, and the new ones too if adopt
// is set. Only adopting takes a lock of the library's.
func (b *Baton) collect(adopt bool) {
	for {
		mark := native.Patch.Take(b.handle, adopt)
		if mark == nil {
			return
		}
		if t := (*core.Task)(native.Patch.Task(mark)); t != nil {
			t.EndNativeWait()
		} else {
			pair(b.hub.Adopt(native.Patch.MarkID(mark)), mark)
		}
	}
}

func (b *Baton) SetAsleep(asleep bool) bool { return native.Patch.SetAsleep(b.handle, asleep) }
func (b *Baton) JoinLoop()                  { native.Patch.BecomeLoop(b.handle) }

func (b *Baton) Close() {
	b.endFreeGoroutines()
	native.Patch.Close(b.handle, true)
}

func (b *Baton) TryClose() bool {
	closed := native.Patch.Close(b.handle, false)
	if pools := b.pools(); closed && pools != nil {
		pools.Forget()
	}
	return closed
}

func (b *Baton) CloseIdle() bool {
	pools := b.pools()
	if pools == nil {
		return false
	}
	mark := native.Patch.Spawn(b.handle, pools.CloseIdle)
	pair(b.hub.Adopt(native.Patch.MarkID(mark)), mark)
	return true
}

func (b *Baton) pools() native.Pools {
	pools, _ := native.Patch.Pools(b.handle).(native.Pools)
	return pools
}

// WatchTimers puts the timers of package time in order with those of v, the world of b's hub.
func (b *Baton) WatchTimers(v *world.Virtual) {
	firing := func() bool { return native.Patch.TimersFiring(b.handle) }
	native.Patch.WatchTimers(b.handle, v.WatchTimers(firing))
}

// Package patch is the library's side of the patched runtime, whose own side is in
// package overlay.
package patch

import (
	"unsafe"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/native"
)

// Baton is that of a patched build, whichever was asked for: the runtime passes it
// from goroutine to goroutine, and back to the loop whenever a greenlet waits in
// one of Go's own ways. A task's carrier is its mark.
//
// A greenlet made by a go statement is a goroutine in every other respect. The
// hub neither kills it nor waits for it, and keeps running it after Run returns.
type Baton struct {
	hub          *core.Hub
	handle, loop native.Handle
	made         uint64

	forLoop core.Job // what a greenlet chose that only the loop can do
	chosen  bool     // forLoop is set
}

var _ core.Adopter = (*Baton)(nil)

// NewBaton returns the runtime's baton for h.
func NewBaton(h *core.Hub) *Baton {
	b := &Baton{hub: h}
	b.handle, b.loop = native.Patch.NewHub(b.checkIO, func() any { return h.Running().Context() })
	native.Go(func() {
		for native.Patch.AwaitErrand(b.handle) {
			h.Nudge()
		}
	})
	return b
}

// Goroutines counts those that b has started.
func (b *Baton) Goroutines() uint64 { return b.made }

// Join makes the calling goroutine a greenlet of b's hub.
func (b *Baton) Join() { native.Patch.Join(b.handle) }

func (b *Baton) checkIO(begin bool) error {
	if begin {
		return b.hub.Running().BeginIO()
	}
	return b.hub.Running().Checkpoint()
}

func (b *Baton) Lend(t *core.Task) core.Job {
	b.switchTo(t)
	last := b.hub.Running()
	b.hub.Take(nil)
	switch {
	case b.chosen:
		j := b.forLoop
		b.forLoop, b.chosen = core.Job{}, false
		return j
	case native.Patch.Ended(last.Carrier().(native.Handle)):
		last.EndAdopted()
	default:
		last.BeginNativeWait()
	}
	return b.hub.Next(false)
}

func (b *Baton) Suspend(t *core.Task) {
	native.Patch.Hide() // the hub's own waits, in Next, keep the baton
	switch j := b.hub.Next(false); {
	case j.Task == t:
		b.hub.Take(t)
	case j.Task != nil:
		b.switchTo(j.Task)
	default:
		b.forLoop, b.chosen = j, true
		native.Patch.Switch(b.loop)
	}
	native.Patch.Reveal()
}

// switchTo does t's share of taking the baton too, since t may resume in the
// middle of a native wait.
func (b *Baton) switchTo(t *core.Task) {
	mark, started := t.Carrier().(native.Handle)
	if !started {
		b.made++
		mark = native.Patch.Spawn(b.handle, t.Run)
		pair(t, mark)
	}
	b.hub.Give(t, native.Patch.MarkID(mark))
	native.Patch.Switch(mark)
}

func pair(t *core.Task, mark native.Handle) {
	native.Patch.SetTask(mark, unsafe.Pointer(t))
	t.SetCarrier(mark)
}

func (b *Baton) Assign(mark any, t *core.Task) {
	native.Patch.SetTask(mark.(native.Handle), unsafe.Pointer(t))
}

func (b *Baton) Collect() {
	for mark := native.Patch.Take(b.handle); mark != nil; mark = native.Patch.Take(b.handle) {
		if t := (*core.Task)(native.Patch.Task(mark)); t != nil {
			t.EndNativeWait()
		} else {
			pair(b.hub.Adopt(native.Patch.MarkID(mark)), mark)
		}
	}
}

// SetCancelled lets the runtime fail package net's calls.
func (b *Baton) SetCancelled(mark any, cancelled bool) {
	native.Patch.SetCancelled(mark.(native.Handle), cancelled)
}

func (b *Baton) SetAsleep(asleep bool) bool { return native.Patch.SetAsleep(b.handle, asleep) }
func (b *Baton) JoinLoop()                  { native.Patch.BecomeLoop(b.handle) }
func (b *Baton) TryClose() bool             { return native.Patch.Close(b.handle, false) }
func (b *Baton) Close()                     { native.Patch.Close(b.handle, true) }

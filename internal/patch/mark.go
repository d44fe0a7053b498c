package patch

import (
	"unsafe"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// A mark is the patched runtime's record of a greenlet's goroutine, and the carrier of its task.

// pair makes t and mark each other's.
func pair(t *core.Task, mark native.Handle) {
	native.Patch.SetTask(mark, unsafe.Pointer(t))
	t.CarrierLock().Lock()
	t.SetCarrier(mark)
	copyCancellation(t)
	t.CarrierLock().Unlock()
}

// unpair parts t from its mark, which is the caller's, and returns that. The goroutine's next
// greenlet is not the holder of what t leaves locked.
func unpair(t *core.Task) native.Handle {
	native.Patch.DisownLocks()
	mark := t.Carrier().(native.Handle)
	t.CarrierLock().Lock()
	t.SetCarrier(nil)
	t.CarrierLock().Unlock()
	native.Patch.SetTask(mark, nil)
	return mark
}

// copyCancellation tells the runtime whether t is cancelled, so that it can fail package net's calls.
// The caller holds t's CarrierLock.
func copyCancellation(t *core.Task) {
	if mark, started := t.Carrier().(native.Handle); started {
		native.Patch.SetCancelled(mark, t.MarkedCancelled())
	}
}

func (b *Baton) MoveCarrier(from, to *core.Task) { pair(to, unpair(from)) }

// CancellationChanged also tells the observer, since no cancellation ends a native wait.
func (b *Baton) CancellationChanged(t *core.Task) {
	t.CarrierLock().Lock()
	copyCancellation(t)
	t.CarrierLock().Unlock()
	t.AnnounceCancellation()
}

func (b *Baton) InNativeWait(t *core.Task) bool {
	mark, started := t.Carrier().(native.Handle)
	return started && native.Patch.Waiting(mark)
}

func (b *Baton) WantsLock(t *core.Task) bool {
	return native.Patch.WantsLock(t.Carrier().(native.Handle))
}

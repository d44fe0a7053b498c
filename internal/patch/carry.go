package patch

import (
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// A goroutine ends with its greenlet. But one whose greenlet dozes goes on to run others that have
// dozed, with no switch, and when some other job is next it waits, as a daemon, to be needed again.

// findGoroutine returns the mark of a free goroutine if t has dozed, and otherwise of a new one.
func (b *Baton) findGoroutine(t *core.Task) native.Handle {
	if t.Dozing() && len(b.free) > 0 {
		return b.free.Pop()
	}
	return native.Patch.Spawn(b.handle, b.start)
}

// carry is the goroutine of the greenlet that has been given the baton, and of those that follow if it dozes.
func (b *Baton) carry() {
	for t := b.hub.Running(); t != nil; {
		t.Run()
		if !t.Dozing() {
			return
		}
		t = b.replace(t)
	}
}

// replace takes the calling goroutine from t, which is dozing, and returns the next greenlet for
// it to run, or nil if it is to end.
func (b *Baton) replace(t *core.Task) *core.Task {
	mark := unpair(t)
	if b.free.Full() {
		return nil
	}
	native.Patch.BeginSuspend()
	defer native.Patch.EndSuspend()
	j := b.hub.Next(false)
	if j.Task.Dozing() {
		pair(j.Task, mark)
		return j.Task
	}
	b.free.Push(mark)
	native.SetDaemon(true)
	b.switchTo(j)
	native.SetDaemon(false)
	return (*core.Task)(native.Patch.Task(mark))
}

// endFreeGoroutines resumes each with no greenlet to run. The baton comes back as it ends.
func (b *Baton) endFreeGoroutines() {
	for len(b.free) > 0 {
		native.Patch.Switch(b.free.Pop())
	}
}

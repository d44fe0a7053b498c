package sched

import (
	"unsafe"

	"github.com/greenhub/greenhub/internal/list"
	"github.com/greenhub/greenhub/internal/native"
)

// runtimeBaton is the baton of a patched build, whichever was asked for: the
// runtime passes it from goroutine to goroutine, and back to the loop whenever
// a greenlet waits in one of Go's own ways.
//
// A greenlet made by a go statement is a goroutine in every other respect. The
// hub neither kills it nor waits for it, and keeps running it after Run returns.
type runtimeBaton struct {
	hub          *Hub
	handle, loop native.Handle

	forLoop job  // what a greenlet chose that only the loop can do
	chosen  bool // forLoop is set

	goroutines list.List[*Task] // greenlets made by go statements; guarded by Hub.mu
	flushing   bool             // Spawn's greenlets have ended, and the last callbacks are running
}

func newRuntimeBaton(h *Hub) *runtimeBaton {
	b := &runtimeBaton{hub: h}
	b.handle, b.loop = native.Patch.NewHub(b.checkIO, func() any { return h.running.Context() })
	native.Go(func() {
		for native.Patch.AwaitErrand(b.handle) {
			h.nudge()
		}
	})
	return b
}

func (b *runtimeBaton) checkIO(begin bool) error {
	if begin {
		return b.hub.running.BeginIO()
	}
	return b.hub.running.Checkpoint()
}

func (b *runtimeBaton) lend(t *Task) job {
	h := b.hub
	b.switchTo(t)
	last := h.running
	h.take(&h.callbacks)
	switch {
	case b.chosen:
		j := b.forLoop
		b.forLoop, b.chosen = job{}, false
		return j
	case !native.Patch.Ended(last.mark):
		last.ioStreak, last.parkedAt = 0, h.seenAt
		last.inRuntime.Store(true)
		h.idle.expecting++
	case last.goroutine:
		last.endTrace()
		last.end(nil, false)
	}
	return h.next()
}

func (b *runtimeBaton) suspend(t *Task) {
	native.Patch.Hide() // the hub's own waits, in next, keep the baton
	switch j := b.hub.next(); {
	case j.task == t:
		b.hub.running = t
	case j.task != nil:
		b.switchTo(j.task)
	default:
		b.forLoop, b.chosen = j, true
		native.Patch.Switch(b.loop)
	}
	native.Patch.Reveal()
}

// switchTo does t's share of taking the baton too, since t may resume in the
// middle of a native wait.
func (b *runtimeBaton) switchTo(t *Task) {
	if t.mark == nil {
		b.hub.goroutines++
		t.setMark(native.Patch.Spawn(b.handle, t.run))
	}
	b.hub.running = t
	b.hub.holder.Store(native.Patch.MarkID(t.mark))
	native.Patch.Switch(t.mark)
}

func (t *Task) setMark(mark native.Handle) {
	native.Patch.SetTask(mark, unsafe.Pointer(t))
	t.mu.Lock()
	defer t.mu.Unlock()
	t.mark = mark
	t.setCancelled(t.cancelled.Load())
}

// collect moves greenlets from the runtime's queue to the hub's.
func (b *runtimeBaton) collect() {
	for mark := native.Patch.Take(b.handle); mark != nil; mark = native.Patch.Take(b.handle) {
		t := (*Task)(native.Patch.Task(mark))
		if t == nil {
			t = b.adopt(mark)
		} else {
			t.inRuntime.Store(false)
			b.hub.idle.expecting--
		}
		b.hub.ready.Push(job{task: t})
	}
}

// adopt makes the Task of a greenlet that a go statement started.
func (b *runtimeBaton) adopt(mark native.Handle) *Task {
	h := b.hub
	t := h.NewTask(nil)
	t.goroutine = true
	t.life.Store(started)
	t.runnerID.Store(native.Patch.MarkID(mark))
	t.setMark(mark)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastID++
	h.living++
	t.id, t.listed = h.lastID, true
	b.goroutines.PushBack(&t.member)
	return t
}

// windDown continues Hub.windDown once the spawned greenlets have ended. It lets
// Run return, and reports whether the loop can end too.
func (b *runtimeBaton) windDown(drained bool) bool {
	h := b.hub
	h.mu.Lock()
	none := b.goroutines.Front() == nil
	h.mu.Unlock()
	if none {
		return drained && native.Patch.Close(b.handle, false)
	}
	// Goroutines may never let the queue drain, so callbacks get one more pass.
	if drained || b.flushing {
		h.finish()
	}
	b.flushing = true
	return false
}

func (b *runtimeBaton) close() { native.Patch.Close(b.handle, true) }

// Adopt starts a hub that never ends, and makes the caller its first greenlet.
// The build must be patched, and the caller in no hub.
func Adopt(config Config) error {
	if InHub() {
		return ErrNested
	}
	h, err := newHub(config)
	if err != nil {
		return err
	}
	release := h.Hold() // until the caller has joined
	defer release()
	h.register()
	native.Go(h.drive)
	m := newMonitor(h)
	native.Go(func() { m.watch(h.stopped, nil) })
	native.Patch.Join(h.patched.handle)
	Current().SetName("main")
	return nil
}

package sched

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/list"
	"github.com/greenhub/greenhub/internal/native"
)

type taskKind uint8

const (
	greenlet taskKind = iota
	callback          // a hub's callbacks, which cannot park
	guest             // a plain goroutine, which parks by blocking
)

// The stages of a greenlet's life. Whoever moves it out of unstarted, to run it
// or to kill it, must also end it.
const (
	unstarted = iota
	started
	killedUnstarted // for the moment that Kill takes to end it
	dead
)

// Task is something that can park and be cancelled. Unless their docs say
// otherwise, methods that may park are for the task's own goroutine, and accept
// a nil Task for a plain one.
type Task struct {
	// A switch touches only the fields down to reason: one cache line.
	hub  *Hub // nil for a guest
	kind taskKind

	// Owned by the task.
	failed   bool  // a call failed on cancellation, and none has waited since
	ignored  uint8 // Sleep and Yield calls that have failed in a row
	ioStreak uint8 // socket calls since the last switch
	contexts int32 // WithContext scopes that it is in

	life      atomic.Uint32
	cancelled atomic.Bool   // cancelledScope() != nil; changes under mu
	wait      atomic.Uint64 // the current Waiter's generation and status

	// Owned by the baton's holder.
	gate    chan struct{}
	carrier *carrier

	reason string // what it last parked for; written only by the task, under mu

	inRuntime atomic.Bool // in one of Go's own waits, in a patched build

	fn    func() error // owned by the baton's holder
	timer timer

	mu       native.Mutex
	mark     native.Handle // in a patched build, once started; written by the baton's holder
	scope    *scope        // the innermost; written only by the task
	root     scope         // cancelled by Kill
	name     string
	parent   *Task  // dropped at the end, so that no chain of the dead is kept
	err      error  // the outcome; set before life is dead
	endRank  uint64 // likewise
	watchers list.List[watcher]
	claims   int32 // how many will look at err

	// Fixed before the task is shared.
	mustRun   bool // runs even if killed before it starts
	goroutine bool // made by a go statement, in a patched build
	reporter  bool // calls the error handler, in a patched build

	// Guarded by Hub.mu.
	doomed bool
	member list.Node[*Task]
	id     uint64 // fixed before the task is shared

	// For package greenlet, and owned by the task. Inherited is shared with
	// relatives, so it is replaced and never changed.
	Locals, Inherited map[any]any
}

// Hub returns t's hub; nil for a plain goroutine.
func (t *Task) Hub() *Hub {
	if t == nil {
		return nil
	}
	return t.hub
}

// IsGreenlet reports whether t is neither a callback nor a plain goroutine.
func (t *Task) IsGreenlet() bool { return t != nil && t.kind == greenlet }

// NewTask returns a greenlet that Start or StartAfter must then be called on.
// Any goroutine may call these.
func (h *Hub) NewTask(fn func() error) *Task {
	t := &Task{hub: h, fn: fn}
	t.scope, t.timer.alarm, t.member.Value = &t.root, t, t
	return t
}

// NewChild is NewTask for the baton's holder, who becomes the parent if it is a
// greenlet.
func (h *Hub) NewChild(fn func() error) *Task {
	t := h.NewTask(fn)
	if parent := h.running; parent.IsGreenlet() {
		t.parent, t.Inherited = parent, parent.Inherited
	}
	return t
}

// Parent returns the greenlet that made t, while t lives. Any goroutine may call it.
func (t *Task) Parent() *Task {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.parent
}

// Start queues t's first run, and reports whether it did: during a shutdown t
// is born killed, unless shielded clean-up starts it.
func (t *Task) Start() bool {
	if !t.admit() {
		return false
	}
	t.hub.enqueue(job{task: t})
	return true
}

// StartAfter is Start with a delay.
func (t *Task) StartAfter(d time.Duration) {
	if t.admit() {
		t.hub.timers.set(&t.timer, t.hub.after(d))
		t.hub.timersChanged()
	}
}

func (t *Task) admit() bool {
	if t.enlist(t.hub.closing.Load() && t.hub.held() && t.hub.running.inShield()) {
		return true
	}
	t.Kill(nil)
	return false
}

// enlist adds t to its hub, which refuses during a shutdown unless forced. It
// takes a link as long as any greenlet lives to keep the loop running.
func (t *Task) enlist(force bool) bool {
	h := t.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastID++
	t.id = h.lastID
	force = force || t.mustRun && h.tasks.Front() != nil && !h.abandoned.Load()
	if h.closing.Load() && !force {
		return false
	}
	h.tasks.PushBack(&t.member)
	return true
}

func (t *Task) delist() {
	h := t.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if t.goroutine {
		h.patched.goroutines.Remove(&t.member)
		return
	}
	h.tasks.Remove(&t.member)
	if t.doomed {
		h.doomed--
	}
}

// resumable is asked as t comes off the ready queue, where a greenlet killed
// before its start still has an entry.
func (t *Task) resumable() bool {
	return t.life.Load() == started || t.life.CompareAndSwap(unstarted, started)
}

// ring is t's own timer: a delayed start, or the deadline of a park.
func (t *Task) ring() {
	if t.life.Load() == started {
		t.interrupt(expired)
	} else {
		t.hub.ready.Push(job{task: t})
	}
}

// run is the whole life of a greenlet, on the goroutine that the baton gave it.
func (t *Task) run() {
	h := t.hub
	h.take(t)
	var err error
	var killed, returned bool
	defer func() {
		if returned {
			t.conclude(err, killed)
		} else {
			t.crash(unwound(recover()))
		}
		if t == h.main {
			h.Stop(nil)
		}
	}()
	if err = t.fn(); err != nil {
		killed, err = t.classify(err) // calls err's methods, which may panic too
	}
	returned = true
}

// FollowsKill reports whether err is only what a kill commonly brings: the kill
// itself, a library's word that Context was done, or a socket that the killer
// closed before its victim could run.
func FollowsKill(err error) bool { return onlyOf(err, ErrKilled, context.Canceled, net.ErrClosed) }

// classify reports whether err is only a kill, and makes it match ErrKilled if
// it follows from one.
func (t *Task) classify(err error) (killed bool, outcome error) {
	if t.cancelled.Load() && FollowsKill(err) {
		return true, KillError(err)
	}
	return IsKill(err), err
}

func (t *Task) conclude(err error, killed bool) {
	if claimed := t.end(err); err != nil && !claimed && !killed {
		t.hub.Report(fmt.Errorf("%s: %w", t, err))
	}
}

func (t *Task) crash(cause *PanicError) {
	t.end(cause)
	switch h := t.hub; {
	case t == h.main: // its panic is Run's result
	case t.reporter && !h.stopsFor(cause):
		logError(fmt.Errorf("error handler: %w", cause))
	default:
		h.panicked(t.String(), cause)
	}
}

// end records the outcome and tells the watchers, in the order they came. It
// reports whether anyone will look at the outcome.
func (t *Task) end(err error) (claimed bool) {
	t.finishContext(&t.root)
	t.mu.Lock()
	t.err, t.fn, t.parent, t.Locals, t.Inherited = err, nil, nil, nil, nil
	t.endRank = t.hub.ended.Add(1)
	t.life.Store(dead)
	watchers := t.watchers
	t.watchers, claimed = list.List[watcher]{}, t.claims > 0
	t.mu.Unlock()

	for w := range watchers.All() {
		claimed = w.tell(t) || claimed
	}
	if err != nil && !claimed {
		t.mu.Lock()
		claimed = t.claims > 0 // a watcher may have claimed it just now
		t.mu.Unlock()
	}
	t.delist() // last, so that the hub outlives the start of t's links
	return claimed
}

// Kill cancels t for good, from any goroutine. It never switches.
func (t *Task) Kill(cause error) { t.abort(KillError(cause)) }

// abort is Kill with the very error that t's calls are to fail with.
func (t *Task) abort(err error) {
	err = t.cancel(&t.root, err)
	if !t.mustRun && t.life.CompareAndSwap(unstarted, killedUnstarted) {
		t.hub.timers.stop(&t.timer)
		t.end(err)
		t.hub.timersChanged()
	}
}

// Dead reports whether t has ended. Any goroutine may call it.
func (t *Task) Dead() bool { return t.life.Load() == dead }

// Err returns t's outcome, or nil while it lives. Any goroutine may call it.
func (t *Task) Err() error {
	if !t.Dead() {
		return nil
	}
	return t.err
}

// EndRank returns n if t was the nth greenlet of its hub to end, and 0 if t
// lives or is nil. Any goroutine may call it.
func (t *Task) EndRank() uint64 {
	if t == nil || !t.Dead() {
		return 0
	}
	return t.endRank
}

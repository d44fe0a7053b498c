package core

import (
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/list"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/base/timerheap"
	"github.com/greenhub/greenhub/internal/sched/cancel"
	"github.com/greenhub/greenhub/internal/sched/fault"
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

// Task is something that can park and be cancelled. Methods that may park accept
// a nil Task for a plain goroutine.
type Task struct {
	hub *Hub // nil for a guest

	// Owned by the task.
	kind           taskKind
	lastCallFailed bool  // a call has failed on cancellation, and no call has waited since
	ignored        uint8 // Sleep and Yield calls that have failed in a row
	forWork        bool  // reason is that of a Work wait; written along with it, under mu

	life     atomic.Uint32          // unstarted, started, killedUnstarted or dead
	wait     atomic.Uint64          // the current Waiter's generation and status
	carrier  any                    // the baton's record of it, or a guest's channel
	reason   string                 // what it last parked for; written only by the task, under mu
	parkedAt time.Duration          // roughly when it last began to wait
	optional atomic.Pointer[extras] // nil until needed
	runner   atomic.Int64           // the id of its goroutine; zero before its start and while it dozes
	parent   atomic.Pointer[Task]   // once dead, the nearest ancestor that lived then
	record   fault.Slot

	// Guarded by mu.
	mu       native.Mutex
	fn       func() error
	watchers list.List[Watcher]

	// Set before life is dead.
	err         error
	endRank     uint64
	notAFailure bool // err is only the task's own kill, or the plain end of its context

	phase   phase    // owned by the baton's holder
	waiting WaitKind // the kind of wait that it is suspended in, or zero; owned by the task
	mustRun bool     // it runs even if it is killed before it starts
	adopted bool     // a go statement made it
	halted  bool     // it is dead to others, but has yet to unwind
	helper  bool     // a shutdown kills it last

	// Guarded by Hub.mu.
	stage  stage
	member list.Node[*Task] // its Value is nil if the hub refused the task
	id     uint64           // fixed before the task is shared
}

// extras is the part of a Task that many never need.
type extras struct {
	renamed  atomic.Bool // the observer has yet to hear of name
	timeouts int32       // the Timeout calls that it is in; owned by the baton's holder
	scopes   cancel.Stack
	timer    timerheap.Timer // a delayed start, or the deadline of a park
	name     atomic.Pointer[string]
	site     *Site       // owned by the baton's holder
	values   Values      // owned by the task
	killed   func(error) // told first of each kill; fixed before the task is shared
	request  Request     // fixed before the task is shared

	watched     atomic.Bool // the observer has been told of a cancellation
	waitedAgain atomic.Bool // it has begun a native wait since it was cancelled
}

// noExtras is what a task with none reads. Nobody writes it.
var noExtras extras

// readExtras returns t's extras, to be read only. It allocates nothing. Any goroutine may call it.
func (t *Task) readExtras() *extras {
	if x := t.optional.Load(); x != nil {
		return x
	}
	return &noExtras
}

// extras returns t's extras, which it makes if need be. Any goroutine may call it.
func (t *Task) extras() *extras {
	if x := t.optional.Load(); x != nil {
		return x
	}
	x := new(extras)
	x.init(t)
	t.optional.CompareAndSwap(nil, x)
	return t.optional.Load()
}

func (x *extras) init(t *Task) {
	x.timer.Alarm = (*taskAlarm)(t)
	x.scopes.Init((*scopeOwner)(t))
}

// Values is a greenlet's variables. Inherited is shared with relatives, so it is
// replaced and never changed.
type Values struct{ Local, Inherited map[any]any }

// Site is where a task runs, for a World that has several machines. Whatever the
// task starts, links and timers included, runs there too.
type Site struct {
	Value any
	Down  bool // its timers no longer fire
}

// IsDown reports whether s is down. A nil Site never is.
func (s *Site) IsDown() bool { return s != nil && s.Down }

// Hub returns t's hub; nil for a plain goroutine.
func (t *Task) Hub() *Hub {
	if t == nil {
		return nil
	}
	return t.hub
}

// IsGreenlet reports whether t is neither a callback nor a plain goroutine.
func (t *Task) IsGreenlet() bool { return t != nil && t.kind == greenlet }

// InCallback reports whether t cannot park.
func (t *Task) InCallback() bool { return t != nil && t.kind == callback }

// Values returns t's variables.
func (t *Task) Values() *Values { return &t.extras().values }

// Site returns where t runs.
func (t *Task) Site() *Site { return t.readExtras().site }

// Place puts t, which has not started, at s, with nothing inherited.
func (t *Task) Place(s *Site) {
	x := t.extras()
	x.site = s
	x.values = Values{}
}

// Carrier returns what SetCarrier was given, or nil.
func (t *Task) Carrier() any { return t.carrier }

// SetCarrier keeps the baton's record of t.
func (t *Task) SetCarrier(carrier any) { t.carrier = carrier }

// CarrierLock is for a baton that reads t's carrier from any goroutine. It holds the lock
// to do so, and to call SetCarrier.
func (t *Task) CarrierLock() *native.Mutex { return &t.mu }

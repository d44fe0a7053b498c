package core

import (
	"fmt"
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
	kind    taskKind
	failed  bool  // a call failed on cancellation, and none has waited since
	ignored uint8 // Sleep and Yield calls that have failed in a row
	forWork bool  // reason is that of a Work wait; written along with it, under mu

	life     atomic.Uint32
	wait     atomic.Uint64 // the current Waiter's generation and status
	carrier  any           // the baton's record of it, or a guest's channel
	reason   string        // what it last parked for; written only by the task, under mu
	parkedAt time.Duration
	rare     atomic.Pointer[extras] // nil until needed
	runner   atomic.Int64
	parent   atomic.Pointer[Task] // once dead, the nearest ancestor that lived then
	record   fault.Slot

	mu       native.Mutex
	fn       func() error
	watchers list.List[Watcher]

	// Set before life is dead.
	err      error
	endRank  uint64
	excused  bool // err is no failure
	returned bool // fn did not panic

	waiting WaitKind // of the wait that it is suspended in, or zero; owned by the task
	mustRun bool     // runs even if killed before it starts
	adopted bool
	halted  bool // dead to others, but it may yet unwind
	helper  bool // a shutdown kills it last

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
	request  Request     // fixed likewise

	watched     atomic.Bool // the observer has been told of a cancellation
	waitedAgain atomic.Bool // it has begun a native wait under the present one
}

// noExtras is what a task with none reads. Nobody writes it.
var noExtras extras

// peek returns t's extras, to be read only. Any goroutine may call it, and extras.
func (t *Task) peek() *extras {
	if x := t.rare.Load(); x != nil {
		return x
	}
	return &noExtras
}

func (t *Task) extras() *extras {
	if x := t.rare.Load(); x != nil {
		return x
	}
	x := &extras{timer: timerheap.Timer{Alarm: (*taskAlarm)(t)}}
	x.scopes.Init((*scopeOwner)(t))
	t.rare.CompareAndSwap(nil, x)
	return t.rare.Load()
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
func (t *Task) Site() *Site { return t.peek().site }

// Place puts t, which has not started, at s, with nothing inherited.
func (t *Task) Place(s *Site) { t.extras().site, t.extras().values = s, Values{} }

// Carrier returns what SetCarrier was given, or nil.
func (t *Task) Carrier() any { return t.carrier }

// SetCarrier keeps the baton's record of t.
func (t *Task) SetCarrier(carrier any) { t.carrier = carrier }

// CarrierLock is for a baton that reads t's carrier from any goroutine. It holds the lock
// to do so, and to call SetCarrier.
func (t *Task) CarrierLock() *native.Mutex { return &t.mu }

// ID returns t's number in its hub. Any goroutine may call it, and the four below.
func (t *Task) ID() uint64 { return t.id }

// Name returns what SetName was given.
func (t *Task) Name() string {
	if name := t.peek().name.Load(); name != nil {
		return *name
	}
	return ""
}

// SetName names t. Only a goroutine can label itself, so unless t is the caller,
// the observer hears of it when t next runs.
func (t *Task) SetName(name string) {
	t.extras().name.Store(&name)
	if t.Relabel(); t.hub.Held() && t.hub.running == t {
		t.noticeName()
	}
}

// Relabel has Observer.Running called again when t next runs.
func (t *Task) Relabel() { t.extras().renamed.Store(true) }

// String names t in reports.
func (t *Task) String() string {
	if name := t.Name(); name != "" {
		return fmt.Sprintf("greenlet %d %q", t.id, name)
	}
	return fmt.Sprintf("greenlet %d", t.id)
}

// noticeName follows every switch, so it is small enough to inline.
func (t *Task) noticeName() {
	if t.rare.Load() != nil {
		t.tellName()
	}
}

func (t *Task) tellName() {
	if renamed := &t.peek().renamed; renamed.Load() && renamed.Swap(false) {
		t.hub.observer.Running(t)
	}
}

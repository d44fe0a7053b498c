package sched

import (
	"runtime/trace"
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
	// A switch touches only the fields down to parkedAt, which stay together.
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

	renamed   atomic.Bool   // its goroutine has yet to put its label on
	inRuntime atomic.Bool   // in one of Go's own waits, in a patched build
	parkedAt  time.Duration // roughly; the baton's holder writes it, and probe says who may read

	label    atomic.Pointer[label] // nil while it has no name
	traced   *trace.Task           // owned by the task; nil unless it was named under a trace
	runnerID atomic.Int64          // what Hub.holder is while it runs; zero before its start

	contextEnd error  // what its last context to end with no other cause brought; owned by the task
	lastFailed *scope // whose cause a call last failed with; owned by the task

	fn    func() error // owned by the baton's holder
	timer timer

	mu       native.Mutex
	mark     native.Handle // in a patched build, once started; written by the baton's holder
	scope    *scope        // the innermost; written only by the task
	root     scope         // cancelled by Kill
	err      error         // the outcome; set before life is dead
	excused  bool          // err is no failure; likewise
	endRank  uint64        // likewise
	watchers list.List[watcher]

	parent atomic.Pointer[Task] // once dead, the nearest ancestor that lived then
	record atomic.Pointer[failure]

	// Fixed before the task is shared.
	mustRun   bool // runs even if killed before it starts
	goroutine bool // made by a go statement, in a patched build
	reporter  bool // calls the error handler, in a patched build

	// Guarded by Hub.mu.
	doomed bool // part of the shutdown's present wave
	listed bool // counted in Hub.living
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

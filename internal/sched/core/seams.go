package core

import (
	"time"

	"github.com/greenhub/greenhub/internal/base/ring"
	"github.com/greenhub/greenhub/internal/sched/cancel"
)

// Baton lets one goroutine of a hub run at a time. Each greenlet has a carrier, which is
// the baton's own record of the goroutine that runs it. One that dozes gives its carrier back.
type Baton interface {
	// JoinLoop is called by the loop goroutine as it starts.
	JoinLoop()
	// Lend is called by the loop goroutine. It starts or resumes t and, once the
	// baton is back, returns the job that comes next.
	Lend(t *Task) Job
	// Suspend is called by the running greenlet, and returns once Next has chosen it again.
	Suspend(t *Task)
	// MoveCarrier gives the carrier of the running greenlet to another, which runs on its goroutine.
	MoveCarrier(from, to *Task)
	// QueueErrorHandler has call, which calls the error handler, run in the hub. Any goroutine may ask.
	QueueErrorHandler(call func())

	// A baton may have greenlets that start with a go statement, and that wait natively: in a
	// channel operation, say. The core learns of those only through the next five methods.

	// Collect passes those that have become ready to Hub.Adopt or Task.EndNativeWait.
	Collect()
	// SetAsleep asks for a Nudge when there is more to collect, or withdraws the
	// request. It refuses, with false, while there is.
	SetAsleep(asleep bool) bool
	// InNativeWait reports whether t is in a native wait. The caller holds the baton or t.CarrierLock.
	InNativeWait(t *Task) bool
	// WantsLock reports whether that wait is for a lock.
	WantsLock(t *Task) bool
	// CancellationChanged is told, by any goroutine and under the lock of t's scopes, that t
	// has been cancelled or has ceased to be.
	CancellationChanged(t *Task)

	// CloseIdle queues a greenlet that closes the idle connections which libraries
	// keep for the hub, or reports false if they keep none.
	CloseIdle() bool
	// TryClose stops new greenlets from joining, or reports false if there is more to collect.
	TryClose() bool
	// Close ends any goroutines that the baton keeps.
	Close()
}

// World is a hub's time and surroundings. Any goroutine may call the first group of methods.
type World interface {
	Now() time.Time
	Since(t time.Time) time.Duration
	// Virtual reports whether time is the world's own, so that nothing may depend on the real clock.
	Virtual() bool
	// Interrupt ends the Wait under way, or else the next one.
	Interrupt()

	// Wait fetches events, waiting up to timeout for one; a negative timeout has no limit.
	Wait(timeout time.Duration) error
	// Dispatch acts on the events that Wait fetched. now is the hub's Elapsed.
	Dispatch(now time.Duration)
	// PollDue reports whether a busy hub should poll. It is asked between passes, and may wake greenlets.
	PollDue() bool
	// Choose may reorder the ready queue, and returns how many jobs make the next pass.
	Choose(ready *ring.Queue[Job]) int
	// Idle passes up to d, which is the time until the next timer.
	Idle(d time.Duration)
	// Watch calls s.Check once s's context has ended.
	Watch(s *cancel.Watched) (stop func())
	// Close frees what the world holds, once the loop has ended.
	Close()
}

// Observer is told what a hub does, by the baton's holder.
type Observer interface {
	// Running is told which task the calling goroutine runs, when that starts or has a new
	// name. For the loop goroutine, t is nil.
	Running(t *Task)
	// Left is called on t's goroutine, when t has finished or begun to doze.
	Left(t *Task)
	// Asked is called between jobs, for as long as Hub.SetAsked(true) is in force.
	Asked()
	// Microtask is called before each microtask during that time.
	Microtask(fn func())
	// Sleeping and Woke are called before and after the hub sleeps.
	Sleeping()
	Woke()
	// TimersFired is told how late the first timer of a poll was.
	TimersFired(lag time.Duration)
	// WaitsForLock is told that a greenlet parks at one of Go's locks, which the hub cannot see into.
	WaitsForLock()
	// Cancelled is told, by any goroutine and under locks, that a greenlet which may wait natively has
	// been cancelled. It hears no more of that greenlet until [Task.Recheck] finds the cancellation over.
	Cancelled(t *Task)
	// Describe lists the living greenlets for an error, from any goroutine.
	Describe() string
	// Deadlock returns the error for a hub that nothing can wake.
	Deadlock() error
}

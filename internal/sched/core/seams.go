package core

import (
	"time"

	"github.com/greenhub/greenhub/internal/base/ring"
	"github.com/greenhub/greenhub/internal/sched/cancel"
	"github.com/greenhub/greenhub/internal/transport/reactor"
)

// Baton lets one goroutine of a hub run at a time.
type Baton interface {
	// Lend is called by the loop goroutine. It starts or resumes t and, once the
	// baton is back, returns the job that comes next.
	Lend(t *Task) Job
	// Suspend is called by the running greenlet, and returns once Next has chosen it again.
	Suspend(t *Task)
	// Close ends any goroutines that the baton keeps.
	Close()
}

// Adopter is a Baton whose greenlets also start, wait and wake behind the hub's back.
type Adopter interface {
	Baton
	// Collect passes those that have become ready to Hub.Adopt or Task.EndNativeWait.
	Collect()
	// SetAsleep asks for a Nudge when there is more to collect, or withdraws the
	// request. It refuses, with false, while there is.
	SetAsleep(asleep bool) bool
	// SetCancelled mirrors the cancellation of the task with the given carrier.
	SetCancelled(carrier any, cancelled bool)
	// Waiting reports whether that task is in a native wait.
	Waiting(carrier any) bool
	// WantsLock reports whether that wait is for a lock.
	WantsLock(carrier any) bool
	// Assign makes t the task of a carrier that was another's.
	Assign(carrier any, t *Task)
	// JoinLoop is called by the loop goroutine as it starts.
	JoinLoop()
	// CloseIdle queues a greenlet that closes the idle connections which libraries
	// keep for the hub, or reports false if they keep none.
	CloseIdle() bool
	// TryClose closes the baton, unless there is more to collect.
	TryClose() bool
}

// World is a hub's time and surroundings. Any goroutine may call the first group of methods.
type World interface {
	Now() time.Time
	Since(t time.Time) time.Duration
	// Virtual reports whether time is the world's own, so that nothing may depend on the real clock.
	Virtual() bool
	// Network returns the transport for new sockets, or nil for the machine's.
	Network() any
	// Interrupt ends the Wait under way, or else the next one.
	Interrupt()

	// Reactor returns where the hub's greenlets register descriptors.
	Reactor() (*reactor.Reactor, error)
	// Wait fetches events, waiting up to timeout for one; if negative, for ever.
	Wait(timeout time.Duration) error
	// Dispatch acts on them. now is the hub's Elapsed.
	Dispatch(now time.Duration)
	// PollDue is asked between passes, and may wake greenlets.
	PollDue() bool
	// Choose may reorder the ready queue, and returns how many jobs make the next pass.
	Choose(ready *ring.Queue[Job]) int
	// Idle passes up to d, which is the time until the next timer.
	Idle(d time.Duration)
	// Watch calls s.Check once s's context has ended.
	Watch(s *cancel.Watched) (stop func())
	Close()
}

// Observer is told what a hub does, by the baton's holder.
type Observer interface {
	// Running is told who the calling goroutine is, as that starts or after a
	// new name; nil for the loop.
	Running(t *Task)
	Ended(t *Task)
	// Asked is called between jobs, and Microtask before each, while the hub is asked.
	Asked()
	Microtask(fn func())
	// Sleeping and Woke surround a sleep, and TimersFired is told how late the first was.
	Sleeping()
	Woke()
	TimersFired(lag time.Duration)
	// WaitsForLock is told that a greenlet parks at one of Go's locks, which the hub cannot see into.
	WaitsForLock()
	// Cancelled is told, by any goroutine and under locks, that a greenlet of an Adopter's has been
	// cancelled. It hears no more of that one until [Task.Recheck] has found that to be over.
	Cancelled(t *Task)
	// Describe lists the living greenlets for an error, from any goroutine.
	Describe() string
	// Deadlock returns the error for a hub that nothing can wake.
	Deadlock() error
}

package native

import (
	"fmt"
	"runtime"
	"unsafe"
)

// patchVersion changes whenever Runtime or Simulator does.
const patchVersion = 8

// markBit is set in the ID of a mark, which is otherwise its first goroutine's.
const markBit = 1 << 62

// Handle refers to a record inside the patched runtime: a hub, or the mark that
// makes a goroutine a greenlet.
type Handle = unsafe.Pointer

// Runtime is what the greenhub command adds to Go's runtime. A marked goroutine
// that waits resumes its hub's next choice, and when the wait ends it joins a queue of
// the hub's instead of running.
type Runtime interface {
	// ID identifies the caller: its mark if it has one in use, else its goroutine.
	ID() int64
	// Hide makes the caller's waits and go statements plain until Reveal.
	Hide()
	Reveal()
	// Detour is Hide, until Restore. In a simulation, which has no plain goroutines, it reveals.
	Detour() (hidden int32)
	Restore(hidden int32)
	// BeginSuspend is Hide for a greenlet that is giving up the baton. Until EndSuspend
	// it counts as parked, although its goroutine may yet poll for the hub.
	BeginSuspend()
	EndSuspend()
	// Join makes the caller a greenlet of hub.
	Join(hub Handle)

	// StartDaemon runs fn on a plain goroutine that, like the runtime's own, no
	// count or list of goroutines shows. SetDaemon changes that for the caller.
	StartDaemon(fn func())
	SetDaemon(daemon bool)
	// Locks tells which goroutine waits for which lock, and who holds those, among others.
	// Nothing is stopped for it. A wait that keeps its serial number has not been interrupted.
	Locks(waits func(goroutine int64, lock uintptr, serial uint32), holds func(goroutine int64, lock uintptr))
	// DisownLocks has the locks that the caller holds count as those of a goroutine that has ended.
	DisownLocks()
	// AtExit has fn called as the process exits.
	AtExit(fn func())

	// NewHub returns a hub and the mark of its loop. The runtime calls host's methods.
	NewHub(host any) (hub, loop Handle)
	// BecomeLoop gives the caller the mark of hub's loop.
	BecomeLoop(hub Handle)
	// Spawn returns the mark of a new goroutine, which runs fn once switched to.
	Spawn(hub Handle, fn func()) Handle
	// Switch parks the caller and resumes mark.
	Switch(mark Handle)
	// Take returns the next mark in hub's queue, or nil. One that has no task yet
	// stays there, unless newcomers is set.
	Take(hub Handle, newcomers bool) Handle
	// SetAsleep asks for an errand when hub's queue next grows, or withdraws
	// the request. It refuses, with false, while the queue is not empty.
	SetAsleep(hub Handle, asleep bool) bool
	// AwaitErrand blocks until there is an errand, or with false until Close.
	AwaitErrand(hub Handle) bool
	// Close ends hub, unless its queue is not empty and force is false.
	Close(hub Handle, force bool) bool
	// Pools returns hub's Pools to the holder of its baton, or nil if it has made no HTTP request.
	Pools(hub Handle) any
	// WatchTimers gives hub, which has not started, a TimerWatcher.
	WatchTimers(hub Handle, watcher any)
	// TimersFiring reports whether one of the watched may be no longer pending, and yet to wake anyone.
	TimersFiring(hub Handle) bool

	MarkID(mark Handle) int64
	// Waiting reports, to any goroutine, whether mark is in one of Go's own waits.
	Waiting(mark Handle) bool
	// WantsLock tells the baton's holder whether that wait is for a lock.
	WantsLock(mark Handle) bool
	Task(mark Handle) unsafe.Pointer
	SetTask(mark Handle, task unsafe.Pointer)
	// SetCancelled makes package net's waits on mark's goroutine fail, or not.
	SetCancelled(mark Handle, cancelled bool)
	// SetExempt, from the baton's holder, keeps them from failing all the same, or ceases to.
	SetExempt(mark Handle, exempt bool)

	// CurrentFrameFunc returns the runtime's [CurrentFrame].
	CurrentFrameFunc() func() Frame
	// DefersBetween tells the baton's holder whether a function of mark's is running a deferred
	// call, strictly between two frames. It walks the stack, and goes on from that of an
	// iter.Pull body to its consumer's.
	DefersBetween(mark Handle, inner, outer Frame) bool
}

// Pools is the connections that a hub keeps in every http.Transport that it has used.
type Pools interface {
	// CloseIdle closes those that no request is using. A greenlet of the hub calls it.
	CloseIdle()
	// Forget takes the hub, whose last greenlet has ended, out of those Transports.
	Forget()
}

// Patch is the patched runtime, or nil in an ordinary build.
var Patch = findPatch()

func findPatch() Runtime {
	patched, ok := any((*runtime.Func)(nil)).(interface{ GreenhubPatch() (int, any) })
	if !ok {
		return nil
	}
	version, api := patched.GreenhubPatch()
	if version != patchVersion {
		panic(fmt.Sprintf("greenhub: the library needs patch %d but the greenhub command applied patch %d; "+
			"build with `go tool greenhub`, which is always the library's version", patchVersion, version))
	}
	return api.(Runtime)
}

package world

import (
	"container/heap"
	"math"
	"slices"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
)

const (
	// firingPoll is how often the hub asks whether a timer that is firing has done so.
	firingPoll = 50 * time.Microsecond
	// pendingPoll is how often it asks whether one that it may not fire is still pending.
	pendingPoll = 10 * time.Millisecond
)

// nativeTimers puts the timers of package time in order with a virtual clock's timeouts,
// in a patched build. The baton's holder owns it.
//
// While a timeout is pending, the clock stops at each of them on its way and fires it.
// Otherwise it leaves them to real time, so that a long sleep costs nothing for a library's
// ticker, and ends nobody's context.
type nativeTimers struct {
	hub    *core.Hub
	clock  Clock
	firing func() bool // a timer has fired, and has yet to wake anyone

	now     time.Duration // how far the clock has moved while a timeout was pending
	queue   timerQueue    // also holds timers that are no longer pending
	started uint64
	pruneAt int // the length at which those are next taken out of queue

	outside   core.OutsideCalls // as last seen
	outsideAt time.Time         // the real time at which that changed
}

var _ native.TimerWatcher = (*nativeTimers)(nil)

func (n *nativeTimers) WaitsOutside() { n.hub.CountOutsideWait() }

func (n *nativeTimers) TimerStarted(timer any, d int64) {
	if n.hub.Asleep() { // it is the one that ends the hub's own sleep
		return
	}
	if len(n.queue) >= n.pruneAt {
		n.queue = slices.DeleteFunc(n.queue, func(t queuedTimer) bool { return !t.Pending() })
		heap.Init(&n.queue)
		n.pruneAt = 2 * len(n.queue)
	}
	n.started++
	heap.Push(&n.queue, queuedTimer{Timer: timer.(native.Timer), due: n.after(time.Duration(d)), order: n.started})
}

// after returns the instant d from now, or the last one if that overflows.
func (n *nativeTimers) after(d time.Duration) time.Duration {
	return n.now + min(d, math.MaxInt64-n.now)
}

// stepBeforeJump takes one step towards the first timer that must fire before the clock
// jumps by d. It reports false if there is none.
func (n *nativeTimers) stepBeforeJump(d time.Duration) bool {
	if !n.hub.AwaitsTimeout() {
		return false
	}
	for len(n.queue) > 0 && !n.queue[0].Pending() {
		heap.Pop(&n.queue)
	}
	// A timer stops being pending, then stops firing, and by then has made someone ready.
	if n.firing() {
		n.hub.Poll(firingPoll)
		return true
	}
	if len(n.queue) == 0 || n.queue[0].due >= n.after(d) {
		return false
	}
	if n.queue[0].RealOnly() {
		return n.awaitRealOnly()
	}
	if n.hub.Quiet() {
		n.advanceTo(n.queue[0])
	}
	return true
}

// awaitRealOnly holds a timeout back for a timer that cannot fire early. It lets
// a sleep end, since that may be the sleep of the server that is to answer.
func (n *nativeTimers) awaitRealOnly() (held bool) {
	if !n.hub.Timers().TimeoutIsNext() {
		return false
	}
	n.hub.Poll(pendingPoll)
	return true
}

// advanceTo moves the clock to the first timer and fires it, unless that needs real time.
func (n *nativeTimers) advanceTo(first queuedTimer) {
	gap := max(first.due-n.now, 0)
	if owed := n.realTimeOwed(first); owed > 0 {
		n.followRealTime(gap, owed)
		return
	}
	n.advance(gap)
	if period := time.Duration(first.Period()); period > 0 {
		n.queue[0].due = n.after(period)
		heap.Fix(&n.queue, 0)
	} else {
		heap.Pop(&n.queue)
	}
	first.Fire()
	n.hub.Poll(0)
}

// realTimeOwed returns for how much longer timer may not fire early, because it could be the
// limit of something real. A sleep or a tick limits nothing, but time stands still for work.
func (n *nativeTimers) realTimeOwed(timer native.Timer) time.Duration {
	if calls := n.hub.OutsideCalls(); calls != n.outside {
		n.outside = calls
		n.outsideAt = time.Now()
	}
	limitsNothing := timer.IsSleep() || timer.Period() > 0
	if limitsNothing && !n.hub.Working() {
		return 0
	}
	return longestStandstill - time.Since(n.outsideAt)
}

// followRealTime polls for up to the time owed, and moves the clock as far as real time went, up to gap.
func (n *nativeTimers) followRealTime(gap, owed time.Duration) {
	start := time.Now()
	n.hub.Poll(min(max(gap, pendingPoll), owed))
	n.advance(min(time.Since(start), gap))
}

func (n *nativeTimers) advance(d time.Duration) {
	n.jumped(d)
	n.clock.Advance(d)
}

// jumped is told that the clock moves by d.
func (n *nativeTimers) jumped(d time.Duration) {
	if n.hub.Timers().Timeouts() > 0 {
		n.now = n.after(d)
	}
}

type queuedTimer struct {
	native.Timer
	due   time.Duration // on the scale of nativeTimers.now
	order uint64        // breaks ties
}

// timerQueue is a heap, earliest first.
type timerQueue []queuedTimer

func (q timerQueue) Len() int      { return len(q) }
func (q timerQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *timerQueue) Push(t any)   { *q = append(*q, t.(queuedTimer)) }

func (q timerQueue) Less(i, j int) bool {
	if q[i].due != q[j].due {
		return q[i].due < q[j].due
	}
	return q[i].order < q[j].order
}

func (q *timerQueue) Pop() any {
	last := len(*q) - 1
	t := (*q)[last]
	*q = slices.Delete(*q, last, last+1)
	return t
}

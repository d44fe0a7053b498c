package greenlet

import (
	"cmp"
	"iter"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// Waitable is something that becomes ready: a [Greenlet], a [Future], or an
// Event or Result of package syncshim.
type Waitable interface {
	// OnReady arranges one call of notify, as soon as the thing is ready: inside
	// OnReady if it already is. notify may run on any goroutine, and must not
	// block. stop withdraws the request, though a call already on its way may
	// still arrive.
	OnReady(notify func()) (stop func())
}

// taskOf returns the greenlet behind w, or nil if it is something else.
func taskOf(w Waitable) *core.Task {
	if g, ok := w.(interface{ task() *core.Task }); ok {
		return g.task()
	}
	return nil
}

// isForeign reports whether w is a greenlet of a hub that is not the caller's.
func isForeign(w Waitable) bool {
	t := taskOf(w)
	return t != nil && t.Hub() != core.CurrentHub()
}

// waitKind returns the kind of a wait. foreign says that another hub may end it.
func waitKind(foreign bool) core.WaitKind {
	if foreign {
		return core.Outside
	}
	return core.Inside
}

func checkWaitable(caller string, w Waitable) {
	v := reflect.ValueOf(w)
	isNilPointer := v.Kind() == reflect.Pointer && v.IsNil()
	if w == nil || isNilPointer {
		panic("greenlet: " + caller + " needs things to wait for, not nil")
	}
}

// watch is like w.OnReady. If w is a greenlet that fails, it also keeps the failure from
// the error handler while the caller lives, since the caller may still ask for it.
func watch(w Waitable, notify func()) (stop func()) {
	t := taskOf(w)
	caller := (*core.Task)(Current())
	if t == nil {
		return w.OnReady(notify)
	}
	return (*Greenlet)(t).onEnd(func() {
		wait.HoldFailure(t, caller)
		notify()
	})
}

// WaitAny parks until one of ws is ready, and returns its index: the lowest, if
// several already are. The rest are left alone. If the caller is killed or timed
// out first, it returns -1 and the cancellation's error. It panics if ws is empty.
// A greenlet that ends meanwhile counts as waited for: see [Greenlet.Wait].
func WaitAny(ws ...Waitable) (int, error) {
	if len(ws) == 0 {
		panic("greenlet: WaitAny of nothing would never return; check for an empty list first")
	}
	for _, w := range ws {
		checkWaitable("WaitAny", w)
	}
	waiter := core.Current().NewWaiter()
	var winner atomic.Int64
	winner.Store(-1)
	for i, w := range ws {
		stop := watch(w, func() {
			if winner.CompareAndSwap(-1, int64(i)) {
				waiter.Wake()
			}
		})
		defer stop()
		if winner.Load() >= 0 {
			break
		}
	}
	kind := waitKind(slices.ContainsFunc(ws, isForeign))
	if err := waiter.Park("WaitAny", kind, time.Time{}); err != nil {
		return -1, err
	}
	return int(winner.Load()), nil
}

// AsCompleted yields each of ws once, with a nil error, in the order they become
// ready. Those that are ready when the loop starts come first: events and results
// as given, then greenlets, each hub's in the order they ended. If the caller is
// killed or timed out while it waits, the last pair is the zero W and the
// cancellation's error. Leaving the loop leaves the rest running.
//
// A greenlet that ends during the loop counts as waited for, whether or not it is
// yielded: see [Greenlet.Wait].
func AsCompleted[W Waitable](ws ...W) iter.Seq2[W, error] {
	for _, w := range ws {
		checkWaitable("AsCompleted", w)
	}
	given := slices.Clone(ws)
	return func(yield func(W, error) bool) {
		// Watching something that is ready puts it in the mailbox at once, so this order is the
		// order of the first yields. All but the greenlets that have ended have rank zero.
		ws := slices.SortedStableFunc(slices.Values(given), func(a, b W) int {
			return cmp.Compare(taskOf(a).EndRank(), taskOf(b).EndRank())
		})
		var ready mailbox[W]
		foreign := 0 // how many greenlets of other hubs have yet to be yielded
		for _, w := range ws {
			if isForeign(w) {
				foreign++
			}
			stop := watch(w, func() { ready.put(w) })
			defer stop()
		}
		for range ws {
			w, err := ready.take("AsCompleted", foreign > 0)
			if !yield(w, err) || err != nil {
				return
			}
			if isForeign(w) {
				foreign--
			}
		}
	}
}

// WaitIdle parks until the caller's hub has nothing else to run: no greenlet or
// callback is ready, and no timer or I/O is due. Timers that are yet to come do
// not count. It fails if the caller is killed or timed out first. Outside a hub
// it is [Yield].
func WaitIdle() error { return core.Current().WaitIdle() }

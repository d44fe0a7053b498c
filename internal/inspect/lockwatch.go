package inspect

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/inspect/traceback"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// lockWatch looks for cycles among Go's locks, for as long as a greenlet waits for one.
// Any goroutine may unlock any lock, so a cycle counts only once two looks have seen it.
type lockWatch struct {
	due atomic.Bool // a look is to come

	mu       native.Mutex
	timer    *time.Timer
	closed   bool
	previous lockGraph
	reported map[int64]lockWait // the first wait of each cycle that still stands
}

// WaitsForLock starts the watch, unless it runs.
func (in *Inspector) WaitsForLock() {
	if in.hub.Config().Sealed { // such a hub knows when nothing can wake it
		return
	}
	w := &in.locks
	running := w.due.Load() || w.due.Swap(true) // the Load saves most waits a write
	if running {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed {
		w.timer = native.AfterFunc(in.hub.Config().DeadlockWarning/2, in.lookForLockCycles)
	}
}

func (in *Inspector) lookForLockCycles() {
	in.locks.due.Store(false) // first, so that a wait which this look misses starts another
	graph := readLockGraph()
	var waiters []int64
	for _, t := range in.hub.Tasks(true) {
		goroutine := native.Goroutine(t.State().Runner)
		if _, waiting := graph.waits[goroutine]; waiting {
			waiters = append(waiters, goroutine)
		}
	}
	cycles := in.locks.newCycles(graph, waiters)
	if len(cycles) > 0 {
		in.reportDeadlock(describeLockCycles(cycles))
	}
	if len(waiters) > 0 {
		in.WaitsForLock()
	}
}

// newCycles returns the cycles that the last look saw too, and that have not been returned before.
func (w *lockWatch) newCycles(graph lockGraph, waiters []int64) (cycles [][]int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	standing := map[int64]lockWait{}
	for _, cycle := range graph.since(w.previous).cycles(waiters) {
		first := slices.Min(cycle)
		standing[first] = graph.waits[first]
		if w.reported[first] != standing[first] && !w.closed {
			cycles = append(cycles, cycle)
		}
	}
	w.reported = standing
	w.previous = lockGraph{}
	if len(waiters) > 0 {
		w.previous.waits = graph.waits
	}
	return cycles
}

func (w *lockWatch) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	if w.timer != nil {
		w.timer.Stop()
	}
}

func (in *Inspector) reportDeadlock(err error) {
	if in.hub.Config().StrictDeadlock {
		_ = in.hub.Post(func() { in.hub.Stop(err) }) // a closed hub names its stragglers itself
	} else {
		in.hub.Report(err)
	}
}

// lockCycleError is a deadlock of some greenlets, while the rest may run on.
type lockCycleError string

func (e lockCycleError) Error() string        { return string(e) }
func (e lockCycleError) Is(target error) bool { return target == fault.ErrDeadlock }

func describeLockCycles(cycles [][]int64) error {
	var text strings.Builder
	text.WriteString("hub: deadlock: each of these waits for a lock that the next holds, and the last for the first's; ")
	text.WriteString("take locks in one order, and none twice:")
	names := greenletNames()
	goroutines := traceback.Capture().ByID()
	cycle := cycles[0]
	for _, id := range cycle[:min(len(cycle), mostDescribed)] {
		g := goroutines[id]
		fmt.Fprintf(&text, "\n\t%s: in %s%s", names.of(id), g.Status, atUsersLine(g))
	}
	if more := len(cycle) - mostDescribed; more > 0 {
		fmt.Fprintf(&text, "\n\tand %d more", more)
	}
	if more := len(cycles) - 1; more > 0 {
		fmt.Fprintf(&text, "\n\t%d more such cycles are in the dump", more)
	}
	return lockCycleError(text.String())
}

// describeLockHolder says who keeps the goroutine with the given id from a lock, if anyone.
func describeLockHolder(waiter int64) string {
	holder, found := readLockGraph().blocker(native.Goroutine(waiter))
	if !found {
		return ""
	}
	return greenletNames().of(holder) + atUsersLine(traceback.FindIfFew(holder))
}

// atUsersLine returns " at file:line" for g's innermost call outside Go and this library, if any.
func atUsersLine(g traceback.Goroutine) string {
	if location := usersLocation(g.Frames()); location != "" {
		return " at " + location
	}
	return ""
}

// goroutineNames has the greenlets of every hub, by goroutine.
type goroutineNames map[int64]*core.Task

func greenletNames() goroutineNames {
	names := goroutineNames{}
	for _, h := range core.All() {
		for _, t := range h.Tasks(true) {
			names[native.Goroutine(t.State().Runner)] = t
		}
	}
	return names
}

func (n goroutineNames) of(goroutine int64) string {
	if t := n[goroutine]; t != nil {
		return t.String()
	}
	return fmt.Sprintf("goroutine %d", goroutine)
}

package inspect

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/inspect/traceback"
	"github.com/greenhub/greenhub/internal/sched/core"
)

const (
	// stuckAfter is how long after its cancellation a greenlet may still be in a native wait.
	stuckAfter = time.Second
	// lookInterval is the time between looks at the cancelled, which take no stacks unless one is stuck.
	lookInterval = stuckAfter / 4
	// The time between two takings of the stacks doubles up to this, while they show nothing new.
	longestQuiet = 8 * time.Second
	// repeatAfter is how long a wait that has been logged is only counted.
	repeatAfter = time.Minute
)

// stuckWatch reports the greenlets that stay in native waits after their cancellation. It runs only
// while there are cancelled ones, on a plain goroutine and in real time: a native wait takes real
// time under a virtual clock too, and a timer of the hub's would move that clock.
type stuckWatch struct {
	mu       native.Mutex
	arrivals []*core.Task // cancelled since the last look
	timer    *time.Timer  // nil unless a look is to come or under way
	closed   bool

	// Owned by the look.
	suspects   []suspect
	quiet      time.Duration
	quietUntil time.Time
	logged     map[nativeWait]*loggedWait // bounded by the program's lines
}

// A suspect is a greenlet that was cancelled when last seen.
type suspect struct {
	task  *core.Task
	since time.Time // which cancellation that was, on the hub's clock
	began time.Time // the same in real time
}

type loggedWait struct {
	at         time.Time
	suppressed int // greenlets that were found in it since
}

// Cancelled starts the watch, unless it runs.
func (in *Inspector) Cancelled(t *core.Task) {
	if in.hub.Config().Sealed { // a real timer or a log line must not reach a simulation
		return
	}
	w := &in.stuck
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return
	}
	w.arrivals = append(w.arrivals, t)
	if w.timer == nil {
		w.timer = native.AfterFunc(lookInterval, in.lookForStuck)
	}
}

func (in *Inspector) lookForStuck() {
	w := &in.stuck
	w.mu.Lock()
	for _, t := range w.arrivals {
		w.suspects = append(w.suspects, suspect{task: t})
	}
	w.arrivals = nil
	w.mu.Unlock()

	overdue, longest := in.reviewSuspects()
	stacksDue := len(overdue) > 0 && !time.Now().Before(w.quietUntil)
	if stacksDue && traceback.Affordable(longest) {
		in.reportStuck(overdue)
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = nil
	if len(w.suspects)+len(w.arrivals) > 0 && !w.closed {
		w.timer = native.AfterFunc(lookInterval, in.lookForStuck)
	}
}

// reviewSuspects forgets those that are no longer cancelled. It returns those that may be stuck, and
// the longest time for which one of them has been cancelled.
func (in *Inspector) reviewSuspects() (overdue []*core.Task, longest time.Duration) {
	var kept []suspect
	for _, s := range in.stuck.suspects {
		since, cause := s.task.Recheck()
		if cause == nil {
			continue
		}
		if s.began.IsZero() || !since.Equal(s.since) {
			s.since = since
			s.began = since
			if in.hub.World().Virtual() {
				s.began = time.Now()
			}
		}
		kept = append(kept, s)
		state := s.task.State()
		lasted := time.Since(s.began)
		parked := state.Waiting && state.Reason != ""
		running := !state.Waiting && state.Runner == in.hub.Holder() // that is for the stall monitor
		woken := !state.Waiting && !s.task.WaitedAgain()
		waitsNatively := !parked && !running && !woken
		if waitsNatively && lasted >= stuckAfter {
			overdue = append(overdue, s.task)
			longest = max(longest, lasted)
		}
	}
	in.stuck.suspects = kept
	return overdue, longest
}

// reportStuck takes the stacks once, and logs each wait once, however many of tasks are in it.
func (in *Inspector) reportStuck(tasks []*core.Task) {
	w := &in.stuck
	start := time.Now()
	slices.SortFunc(tasks, func(a, b *core.Task) int { return cmp.Compare(a.ID(), b.ID()) })
	infos := in.describeAll(tasks, mayWaitNatively)
	cost := time.Since(start)

	var firsts []GreenletInfo
	counts, reported := map[nativeWait]int{}, map[*core.Task]bool{}
	for i, info := range infos {
		if info.Cure == "" {
			continue
		}
		wait := info.nativeWait().place()
		if counts[wait] == 0 {
			firsts = append(firsts, info)
		}
		counts[wait]++
		reported[tasks[i]] = true
	}
	w.suspects = slices.DeleteFunc(w.suspects, func(s suspect) bool { return reported[s.task] })

	w.quiet = min(max(2*w.quiet, stuckAfter), longestQuiet)
	for _, first := range firsts {
		if in.logStuck(first, counts[first.nativeWait().place()]) {
			w.quiet = stuckAfter
		}
	}
	w.quietUntil = time.Now().Add(max(w.quiet, quietCaptures*cost))
}

// logStuck tells of count greenlets that wait where first does, and reports false if it only counts them.
func (in *Inspector) logStuck(first GreenletInfo, count int) bool {
	w := &in.stuck
	wait := first.nativeWait().place()
	last := cmp.Or(w.logged[wait], new(loggedWait))
	if time.Since(last.at) < repeatAfter {
		last.suppressed += count
		return false
	}
	if w.logged == nil {
		w.logged = map[nativeWait]*loggedWait{}
	}
	w.logged[wait] = &loggedWait{at: time.Now()}
	message := fmt.Sprintf("greenhub: %s was cancelled over a second ago (%s) and is still waiting in %s", first.title(), first.Cancelled, first.nativeWait())
	in.log.Print(slog.LevelWarn, message, "cure", first.Cure, "greenlets", count, "suppressed", last.suppressed, "stack", first.Stack)
	return true
}

func (w *stuckWatch) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	w.arrivals = nil
	if w.timer != nil {
		w.timer.Stop()
	}
}

// Package runtime joins a simulation to the patched runtime, so that code which
// knows nothing of greenhub takes its time, chance and system calls from the seed.
package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	goruntime "runtime"
	"slices"
	"time"
	"unsafe"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/base/ring"
	"github.com/greenhub/greenhub/internal/inspect/traceback"
	"github.com/greenhub/greenhub/internal/sched/cancel"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sim/kernel"
	"github.com/greenhub/greenhub/internal/sim/network"
)

// Available reports whether this build can do that.
func Available() bool { return native.PatchSimulator() != nil && kernel.Supported }

var errBasePatch = errors.New("sim: this program was built with the base patch, which has no simulator; " +
	"build it with `go tool greenhub`, or give go the overlay that `go tool greenhub overlay -sim` prints")

// CheckPatch fails under the base patch. Code that expects to be simulated would use
// real sockets and files there.
func CheckPatch() error {
	if native.Patch != nil && native.PatchSimulator() == nil {
		return errBasePatch
	}
	return nil
}

// startOfMono is the monotonic clock's first reading, which must not be zero.
const startOfMono = 1

// World is a Schedule for a sealed hub: one in which the standard library is simulated
// too, and which nothing outside may wake.
type World struct {
	*network.Schedule
	hub     *core.Hub
	network *network.World
	hooks   hooks
	freedom *freedom // nil unless the run has that
	whole   Whole
	verdict verdict
	raced   func() bool // nil unless the run has Freedom, and has begun
	spared  uint64      // the last goroutine that is no suspect of a leak
	origins map[uintptr]string
	start   int64         // by the wall clock
	epoch   time.Time     // the same, as package time says it
	posted  int           // how many jobs had been posted from outside when Main started
	over    bool          // only goroutines were left, and they have been ended
	closed  native.Signal // is closed once the hub has let go of everything
}

// New returns the world for h, which begins at the time of schedule's clock.
func New(h *core.Hub, schedule *network.Schedule, hosts *network.World, seed uint64) *World {
	w := &World{
		Schedule: schedule,
		hub:      h,
		network:  hosts,
		start:    schedule.Now().UnixNano(),
		origins:  map[uintptr]string{},
		closed:   make(native.Signal),
	}
	w.epoch = makeTime(w.start, startOfMono)
	w.hooks.init(w, seed)
	schedule.Dispose = w.dispose
	return w
}

// Main is the whole of the hub's first greenlet.
func (w *World) Main(main func() error) error {
	native.PatchSimulator().Simulate(&w.hooks)
	w.posted = w.hub.Posted()
	passed := false
	if w.freedom != nil {
		native.PatchSimulator().OfferPoints()
		w.watchRaces()
		defer func() {
			if passed && !w.HasFailed() {
				w.CheckLeaks()
			}
		}()
	}
	defer w.hooks.cleanUp()
	err := main()
	passed = err == nil
	if err == nil || len(w.hooks.pending) == 0 || w.hub.Stopping() {
		return err
	}
	w.hub.Stop(err) // before a clean-up can fail in its wake
	return nil
}

// Origin names the function whose go statement made t, for one that has no other name.
func (w *World) Origin(t *core.Task) string {
	mark, started := t.Carrier().(native.Handle)
	if !started || t.State().Func != nil {
		return ""
	}
	pc := native.PatchSimulator().Creator(mark)
	name, known := w.origins[pc]
	if !known {
		name = "from " + path.Base(goruntime.FuncForPC(pc).Name())
		w.origins[pc] = name
	}
	return name
}

// Signal sends a signal to the process of host, as the kernel's method does.
func (w *World) Signal(host *network.Host, signal os.Signal) (err error) {
	native.Muted(func() { err = w.hooks.Signal(host, signal) })
	return err
}

// Closed waits up to limit for the hub to end its goroutines, and reports whether it has.
func (w *World) Closed(limit time.Duration) bool { return w.closed.Await(limit) }

// Now is what package time says on the caller's host, so that a deadline from either
// means the same to the other.
func (w *World) Now() time.Time {
	wall, mono := w.clocks(w.hub.Held())
	if elapsed := mono - startOfMono; wall == w.start+elapsed { // it has not been shifted
		return w.epoch.Add(time.Duration(elapsed))
	}
	return makeTime(wall, mono)
}

// makeTime returns the time with both readings. It allocates, so Now avoids it where it can.
func makeTime(wall, mono int64) (t time.Time) {
	native.PatchSimulator().MakeTime(wall, mono, unsafe.Pointer(&t))
	return t
}

func (w *World) Since(t time.Time) time.Duration { return w.Now().Sub(t) }

func (w *World) clocks(onHost bool) (wall, mono int64) {
	wall = w.Schedule.Now().UnixNano() + w.whole.ticks
	mono = startOfMono + wall - w.start
	if onHost {
		wall += int64(w.network.HostOf(w.hub.Running()).ClockOffset)
	}
	return wall, mono
}

// Watch needs no goroutine of its own, since here the one that a context starts is a greenlet.
func (w *World) Watch(s *cancel.Watched) (stop func()) {
	defer native.Patch.Restore(native.Patch.Detour())
	unhook := context.AfterFunc(s.Context(), s.Check)
	return func() { unhook() }
}

func (w *World) Choose(ready *ring.Queue[core.Job]) int {
	w.hooks.nextStep()
	w.hooks.polls = 0
	if w.over {
		w.HaltAll(everyone) // a timer has started more
	} else if w.posted > 0 && !w.hub.Stopping() {
		w.checkSeal(ready)
	}
	if w.freedom != nil {
		w.beginChoice(ready)
		if w.hub.Stopping() {
			w.noticeDeadlock()
			w.whole.endIfStopping(w)
		}
	}
	return w.Schedule.Choose(ready)
}

func everyone(*core.Task) bool { return true }

// ErrIntrusion is the failure of a run that something outside has reached.
var ErrIntrusion = errors.New("sim: a goroutine outside the simulation woke one in it, so the run would not replay; start it, and make what it uses, in main")

// checkSeal fails the run if anything has come from outside.
func (w *World) checkSeal(ready *ring.Queue[core.Job]) {
	id := native.PatchSimulator().Intruder()
	if id == 0 && w.hub.Posted() == w.posted {
		return
	}
	if id == 0 && ready.Len() > 0 {
		if newest := ready.At(ready.Len() - 1).Task; newest != nil {
			id = native.Goroutine(newest.State().Runner)
		}
	}
	woken := cmp.Or(traceback.Capture().ByID()[id].Stack, "the hub, to run something new")
	w.hub.Stop(fmt.Errorf("%w. It woke:\n%s", ErrIntrusion, woken))
}

// PollDue also ends, in a shutdown, whatever would never end by itself: a killed
// greenlet that is stuck in a native wait, and at last the goroutines.
func (w *World) PollDue() bool {
	h := w.hub
	idleInShutdown := h.Stopping() && h.Ready() == 0
	if idleInShutdown || h.Stopped() {
		living := h.Living()
		w.over = len(h.Tasks(false)) == 0
		if w.over {
			w.HaltAll(everyone)
		} else {
			w.HaltAll(func(t *core.Task) bool { return t.Scopes().Cancelled() && inNativeWait(t) })
			w.haltLenders()
		}
		if h.Living() != living {
			h.Nudge() // the shutdown can move on
		}
	}
	return w.Schedule.PollDue()
}

func inNativeWait(t *core.Task) bool {
	mark, started := t.Carrier().(native.Handle)
	return started && native.Patch.Waiting(mark)
}

// haltLenders ends the connections whose goroutine has ended with the request that ran on it.
// A connection does not say which request that is, so this waits until none is left.
func (w *World) haltLenders() {
	isRequest := func(t *core.Task) bool { return t.Request() != nil }
	if !slices.ContainsFunc(w.hub.Tasks(false), isRequest) {
		w.HaltAll(hasLentGoroutine)
	}
}

// hasLentGoroutine reports whether t is waiting in RunInline.
func hasLentGoroutine(t *core.Task) bool {
	state := t.State()
	return state.Started && state.Waiting && state.Runner == 0 && !t.Dozing()
}

// dispose ends the goroutine of a halted task, unless that is the caller's.
func (w *World) dispose(t *core.Task) {
	w.hub.Collect() // so that it is in none of the runtime's queues
	t.Discard()
	if mark, ok := t.Carrier().(native.Handle); ok && t != w.hub.Running() {
		native.PatchSimulator().Terminate(mark)
	}
}

func (w *World) Close() {
	w.HaltAll(everyone) // if the shutdown was abandoned
	w.hooks.abandonHostsLocks()
	w.hooks.Close()
	atEnd := &w.hooks.atEnd
	for atEnd.Front() != nil { // a call may forget its own entry
		first := atEnd.Front()
		atEnd.Remove(first)
		first.Value()
	}
	w.hooks.Unmap()
	w.Schedule.Close()
	close(w.closed)
}

package syncshim_test

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/syncshim"
)

const permits = 2

// world is what racing actors share.
type world struct {
	conduits  []conduit
	semaphore *syncshim.Semaphore
	mutex     syncshim.Mutex
	rw        syncshim.RWMutex
	start     syncshim.Event
	jobs      []job // complete before start is set

	lastItem, holders atomic.Int32
	underMutex        int // the race detector checks that these two are guarded
	underRW           int
}

// actor is one thread of a program, and what it managed to do.
type actor struct {
	steps    []func(*actor) error
	put, got []int
}

// The seed fixes the programs; the interleaving is the machine's.
func TestRacingProgramsLoseAndDoubleNothing(t *testing.T) {
	eachVenues(t, func(t *testing.T, v venues) {
		rapid.Check(t, func(t *rapid.T) {
			w := &world{conduits: newConduits(), semaphore: syncshim.NewBoundedSemaphore(permits)}
			actors := make([]actor, rapid.IntRange(3, 8).Draw(t, "actors"))
			places := rapid.SliceOfN(rapid.IntRange(0, 2), len(actors), len(actors)).Draw(t, "venues")
			for i := range actors {
				for range 16 {
					actors[i].steps = append(actors[i].steps, w.drawStep(t, len(actors)))
				}
			}
			var running atomic.Int32
			for i := range actors {
				running.Add(1)
				w.jobs = append(w.jobs, v.start(places[i], func() error {
					defer running.Add(-1)
					return actors[i].run(w)
				}))
			}
			w.start.Set()
			w.closeWhenStuck(&running)
			for _, j := range w.jobs {
				if err := <-j.done; err != nil {
					t.Error(err)
				}
			}
			w.audit(t, actors)
		})
	})
}

func (a *actor) run(w *world) error {
	if err := greenlet.Shield(w.start.Wait); err != nil {
		return err
	}
	for _, step := range a.steps { // a killed actor carries on, as clean-up code would
		err := step(a)
		if err != nil && !errors.Is(err, hub.ErrKilled) && !errors.Is(err, hub.ErrTimeout) && !errors.Is(err, syncshim.ErrClosed) {
			return err
		}
	}
	return nil
}

func (w *world) drawStep(t *rapid.T, actors int) func(*actor) error {
	var step func(*actor) error
	switch kind := rapid.SampledFrom([]string{
		"put", "get", "put", "get", "put", "get", "permit", "mutex", "write", "read", "kill",
	}).Draw(t, "step"); kind {
	case "put":
		to := w.conduits[rapid.IntRange(0, 2).Draw(t, "to")]
		step = func(a *actor) error {
			item := int(w.lastItem.Add(1))
			err := to.Put(item)
			if err == nil {
				a.put = append(a.put, item)
			}
			return err
		}
	case "get":
		sources := drawSources(t)
		step = func(a *actor) error {
			_, item, err := take(w.conduits, sources)
			if err == nil {
				a.got = append(a.got, item)
			}
			return err
		}
	case "kill":
		victim := rapid.IntRange(0, actors-1).Draw(t, "victim")
		step = func(*actor) error { w.jobs[victim].kill(); return nil }
	default:
		step = func(*actor) error { return w.hold(kind) }
	}
	if rapid.Bool().Draw(t, "timed") {
		limit := time.Duration(rapid.IntRange(0, 50).Draw(t, "µs")) * time.Microsecond
		return func(a *actor) error { return greenlet.Timeout(limit, func() error { return step(a) }) }
	}
	return step
}

// hold keeps a lock or a permit across a switch.
func (w *world) hold(kind string) (err error) {
	pause := func() { _ = greenlet.Shield(greenlet.Yield) }
	switch kind {
	case "permit":
		err = w.semaphore.Acquire()
		if err == nil {
			defer w.semaphore.Release()
			defer w.holders.Add(-1)
			if w.holders.Add(1) > permits {
				return errors.New("more holders than permits")
			}
			pause()
		}
	case "mutex":
		err = w.mutex.Acquire()
		if err == nil {
			defer w.mutex.Unlock()
			w.underMutex++
			return unchanged(&w.underMutex, pause)
		}
	case "write":
		err = w.rw.Acquire()
		if err == nil {
			defer w.rw.Unlock()
			w.underRW++
			return unchanged(&w.underRW, pause)
		}
	case "read":
		err = w.rw.RAcquire()
		if err == nil {
			defer w.rw.RUnlock()
			return unchanged(&w.underRW, pause)
		}
	}
	return err
}

func unchanged(guarded *int, during func()) error {
	before := *guarded
	during()
	if *guarded != before {
		return errors.New("guarded state changed under its lock")
	}
	return nil
}

// closeWhenStuck closes a conduit each time the actors may all be waiting on
// conduits. Locks get no such help: a lost wake-up there hangs the test.
func (w *world) closeWhenStuck(running *atomic.Int32) {
	for _, next := range w.conduits {
		until(func() bool {
			waiting := 0
			for _, c := range w.conduits {
				waiting += c.Waiting()
			}
			return waiting >= int(running.Load())
		})
		next.Close()
	}
}

func (w *world) audit(t *rapid.T, actors []actor) {
	var put, got []int
	for _, a := range actors {
		put, got = append(put, a.put...), append(got, a.got...)
	}
	for _, c := range w.conduits {
		for item, err := c.Get(); err == nil; item, err = c.Get() {
			got = append(got, item)
		}
		if c.Waiting() != 0 {
			t.Errorf("%d places left in a line", c.Waiting())
		}
	}
	slices.Sort(put)
	slices.Sort(got)
	if !slices.Equal(put, got) {
		t.Errorf("put %v, but got %v", put, got)
	}
	if free := w.semaphore.Available(); free != permits {
		t.Errorf("%d permits free, want %d", free, permits)
	}
	if !w.mutex.TryLock() || !w.rw.TryLock() {
		t.Error("a lock is still held")
	}
}

// Each round, a put races with a Select that is still joining its lines.
func TestSelectMissesNoPutFromAnotherThread(t *testing.T) {
	const rounds = 2000
	eachVenues(t, func(t *testing.T, v venues) {
		conduits := newConduits()
		var taken atomic.Int32
		selecting := v.start(0, func() error {
			for i := range rounds {
				source, item, err := take(conduits, []int{0, 1, 2})
				if source != i%3 || item != i || err != nil {
					t.Errorf("round %d: got %d from %d, %v", i, item, source, err)
				}
				taken.Add(1)
			}
			return nil
		})
		for i := range rounds {
			wantErr(t, "Put", conduits[i%3].Put(i), nil)
			until(func() bool { return int(taken.Load()) > i })
		}
		<-selecting.done
	})
}

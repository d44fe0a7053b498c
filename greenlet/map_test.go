package greenlet_test

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/timeshim"
)

// napThenDouble takes n seconds, and fails at once for a negative n.
func napThenDouble(n int) (int, error) {
	if n < 0 {
		return 0, errBoom
	}
	return 2 * n, timeshim.Sleep(time.Duration(n) * time.Second)
}

func pairs(results iter.Seq2[int, error]) string {
	var tr trace
	for n, err := range results {
		if err != nil {
			tr.add("(" + err.Error() + ")")
		} else {
			tr.add(fmt.Sprint(n))
		}
	}
	return tr.String()
}

func TestMapOrders(t *testing.T) {
	onBatons(t, func(t *testing.T, clock *hubtest.Clock) {
		pool := greenlet.NewPool(2)
		results, err := greenlet.Map(pool, []int{5, 1, 2, 1}, napThenDouble)
		want(t, "Map", fmt.Sprint(results, err), "[10 2 4 2] <nil>")
		want(t, "elapsed", clock.Elapsed(), 5*time.Second)
		results, err = greenlet.Map(pool, nil, napThenDouble)
		want(t, "Map of nothing", fmt.Sprint(results, err), "[] <nil>")

		items := slices.Values([]int{5, 1, -1, 2})
		ordered := greenlet.MapSeq(pool, items, 0, napThenDouble)
		want(t, "MapSeq", pairs(ordered), "10 2 (boom) 4")
		want(t, "MapSeq again", pairs(ordered), "10 2 (boom) 4")
		want(t, "MapSeqUnordered", pairs(greenlet.MapSeqUnordered(pool, items, 0, napThenDouble)), "2 (boom) 4 10")
		wantErr(t, pool.Join(), nil) // a map's failures are not the pool's
	})
}

func TestStoppedMapLeaksNothing(t *testing.T) {
	cases := map[string]struct {
		stop func(pool *greenlet.Pool, caller *greenlet.Greenlet)
		err  error
	}{
		"pool killed":   {func(p *greenlet.Pool, _ *greenlet.Greenlet) { p.Kill() }, greenlet.ErrKilled},
		"caller killed": {func(_ *greenlet.Pool, g *greenlet.Greenlet) { g.Kill() }, greenlet.ErrKilled},
		"a job fails":   {func(p *greenlet.Pool, _ *greenlet.Greenlet) { p.Members()[2].KillCause(errBoom) }, errBoom},
	}
	onBatons(t, func(t *testing.T, _ *hubtest.Clock) {
		pool := greenlet.NewPool(5)
		for name, c := range cases {
			started, ended := 0, 0
			caller := greenlet.Async(func() ([]int, error) {
				defer func() { want(t, name+": ended when Map returned", ended, 15) }()
				return greenlet.Map(pool, slices.Repeat([]int{10}, 50), func(n int) (int, error) {
					started++
					defer func() { _ = greenlet.Shield(sleeper(time.Millisecond)); ended++ }()
					return napThenDouble(n)
				})
			})
			wantErr(t, timeshim.Sleep(25*time.Second), nil)
			c.stop(pool, caller.Greenlet)
			wantErr(t, caller.Join(), c.err)
			want(t, name+": free slots", pool.Available(), 5)
			wantErr(t, timeshim.Sleep(time.Hour), nil)
			want(t, name+": started", started, 15)
		}
	})
}

func TestMapSeqLooksAheadSoFarAndCleansUp(t *testing.T) {
	onBatons(t, func(t *testing.T, _ *hubtest.Clock) {
		pool := greenlet.NewPool(2)
		taken, closed := 0, false
		endless := func(yield func(int) bool) {
			defer func() { closed = true }()
			for taken++; yield(1); taken++ {
			}
		}
		read := 0
		for _, err := range greenlet.MapSeq(pool, endless, 4, napThenDouble) {
			wantErr(t, err, nil)
			read++
			if read == 5 {
				break
			}
			wantErr(t, timeshim.Sleep(time.Minute), nil)
			want(t, "taken and unread", taken-read, 4)
		}
		want(t, "the source was closed", closed, true)

		wantPanic(t, "boom", func() {
			for range greenlet.MapSeqUnordered(pool, slices.Values([]int{1000, 1}), 0, napThenDouble) {
				_ = explode()
			}
		})
		want(t, "free slots", pool.Available(), 2)

		var last error
		_ = greenlet.Timeout(time.Minute, func() error {
			for _, last = range greenlet.MapSeq(pool, endless, 0, napThenDouble) {
				_ = greenlet.Shield(sleeper(time.Minute)) // so that a result is always ready
			}
			return nil
		})
		wantErr(t, last, greenlet.ErrTimeout)
	})
}

func TestMapSeqWithASourceThatBlocksOrPanics(t *testing.T) {
	onBatons(t, func(t *testing.T, _ *hubtest.Clock) {
		pool := greenlet.NewPool(2)
		stalls := func(yield func(int) bool) { _ = yield(1) && parkForever() == nil }
		timeshim.AfterFunc(time.Minute, pool.Kill)
		want(t, "results", pairs(greenlet.MapSeq(pool, stalls, 0, napThenDouble)), "2 (greenlet killed)")
	})
	reports := reported(t, nil, func() {
		var errs []error
		for _, err := range greenlet.MapSeq(greenlet.NewPool(2), func(yield func(int) bool) { yield(1); _ = explode() }, 0, napThenDouble) {
			errs = append(errs, err)
		}
		want(t, "a result and then the panic", len(errs) == 2 && errs[0] == nil && errors.Is(errs[1], errBoom), true)
	})
	want(t, "reports of what was yielded", len(reports), 0)
}

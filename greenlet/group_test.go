package greenlet_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

// onBatons runs body on virtual time, once a baton: no descriptor is involved.
func onBatons(t *testing.T, body func(t *testing.T, clock *hubtest.Clock)) {
	t.Helper()
	for _, baton := range []hub.Baton{hub.ChannelBaton, hub.CoroutineBaton} {
		t.Run(fmt.Sprint(baton), func(t *testing.T) {
			clock := hubtest.NewClock()
			hubtest.Run(t, func() { body(t, clock) }, hub.WithBaton(baton), hub.WithClock(clock))
		})
	}
}

func failAfter(d time.Duration, failure error) func() error {
	return func() error {
		if err := timeshim.Sleep(d); err != nil {
			return err
		}
		return failure
	}
}

// slowToDie waits to be killed, and then takes a second to clean up.
func slowToDie() error {
	err := parkForever()
	_ = greenlet.Shield(sleeper(time.Second))
	return err
}

func mustNotRun(t *testing.T) func() error {
	return func() error { t.Error("a greenlet ran that should never have started"); return nil }
}

func TestGroupMembership(t *testing.T) {
	onBatons(t, func(t *testing.T, clock *hubtest.Clock) {
		var group greenlet.Group
		wantErr(t, group.Join(), nil)
		short, long, removed := group.Spawn(sleeper(time.Second)), greenlet.Spawn(sleeper(time.Minute)), group.Spawn(parkForever)
		group.Add(long)
		group.Add(long)
		want(t, "members in order", slices.Equal(group.Members(), []*greenlet.Greenlet{short, removed, long}), true)
		want(t, "Remove", group.Remove(removed), true)
		want(t, "Remove again", group.Remove(removed), false)
		wantErr(t, short.Join(), nil)
		group.Add(short)
		want(t, "Len", group.Len(), 1)
		wantErr(t, greenlet.Timeout(time.Second, group.Join), greenlet.ErrTimeout)
		wantErr(t, group.Join(), nil)
		want(t, "elapsed", clock.Elapsed(), time.Minute)
		want(t, "the removed one ended", removed.Dead(), false)

		group.Spawn(func() error {
			wantPanic(t, "called by a member", func() { _ = group.Join() })
			return nil
		})
		wantErr(t, group.Join(), nil)
	})
}

func TestGroupDeliversEachFailure(t *testing.T) {
	early := errors.New("early")
	reports := reported(t, nil, func() {
		var group greenlet.Group
		group.Spawn(failAfter(0, early))
		group.Spawn(failAfter(time.Minute, errBoom))
		group.Spawn(parkForever).Kill()
		wantErr(t, timeshim.Sleep(time.Second), nil)
		second := greenlet.Async(func() (int, error) { return 0, group.Join() })
		err := group.Join()
		wantErr(t, err, early, errBoom)
		want(t, "a kill is a failure", errors.Is(err, greenlet.ErrKilled), false)
		wantErr(t, second.Join(), early, errBoom)
		wantErr(t, group.Join(), nil)

		group.Spawn(failAfter(time.Second, errBoom))
		group.Spawn(parkForever)
		wantErr(t, greenlet.Timeout(time.Minute, group.Join), errBoom, greenlet.ErrTimeout)
	})
	want(t, "reports, of the two that no Join returned in time", len(reports), 2)
	wantErr(t, errors.Join(reports...), early, errBoom)
}

func TestGroupKeepsABoundedNumberOfFailures(t *testing.T) {
	reports := reported(t, nil, func() {
		var group greenlet.Group
		for range 100 {
			group.Spawn(failAfter(0, errBoom))
		}
		text := fmt.Sprint(group.Join())
		want(t, "kept", strings.Count(text, "boom"), 64)
		want(t, "the rest are counted", strings.HasSuffix(text, "36 more members failed"), true)
	})
	want(t, "reports", len(reports), 36)
}

func TestGroupKillLastsUntilItIsEmpty(t *testing.T) {
	onBatons(t, func(t *testing.T, _ *hubtest.Clock) {
		var group greenlet.Group
		g := group.Spawn(func() error {
			defer func() { group.Spawn(mustNotRun(t)) }()
			return slowToDie()
		})
		wantErr(t, greenlet.Yield(), nil)
		group.KillCause(errBoom)
		wantErr(t, group.Join(), nil)
		wantErr(t, g.Err(), greenlet.ErrKilled, errBoom)
		group.Kill()
		wantErr(t, group.Spawn(nothing).Join(), nil)
	})
}

func TestKillBeforeStartInGroupsAndPools(t *testing.T) {
	onBatons(t, func(t *testing.T, clock *hubtest.Clock) {
		var group greenlet.Group
		pool := greenlet.NewPool(2)
		for name, kill := range map[string]func(gs []*greenlet.Greenlet){
			"singly":  func(gs []*greenlet.Greenlet) { gs[0].Kill(); gs[1].Kill() },
			"KillAll": func(gs []*greenlet.Greenlet) { wantErr(t, greenlet.KillAll(gs...), nil) },
			"group":   func([]*greenlet.Greenlet) { group.Kill() },
			"pool":    func([]*greenlet.Greenlet) { pool.Kill() },
		} {
			gs := []*greenlet.Greenlet{spawnIn(t, pool, mustNotRun(t)), greenlet.SpawnLater(time.Hour, mustNotRun(t))}
			wantErr(t, pool.Add(gs[1]), nil)
			links := 0
			for _, g := range gs {
				group.Add(g)
				g.Link(func(*greenlet.Greenlet) { links++ })
			}
			kill(gs)
			want(t, name+": free slots", pool.Available(), 2)
			wantErr(t, errors.Join(group.Join(), pool.Join(), greenlet.WaitIdle()), nil)
			wantErr(t, gs[1].Join(), greenlet.ErrKilled)
			want(t, name+": links", links, 2)
		}
		want(t, "elapsed", clock.Elapsed(), 0)
	})
}

func TestGroupFromOutside(t *testing.T) {
	for name, outside := range outsiders {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T) {
				var group greenlet.Group
				group.Spawn(sleeper(2 * time.Millisecond))
				wantErr(t, outside(group.Join), nil)
				want(t, "Len", group.Len(), 0)

				gs := []*greenlet.Greenlet{group.Spawn(parkForever), greenlet.Spawn(sleeper(2 * time.Millisecond))}
				wantErr(t, outside(func() error {
					first, err := greenlet.WaitAny(gs[0], gs[1])
					want(t, "first", first, 1)
					group.Kill()
					return errors.Join(err, group.Join())
				}), nil)
				wantErr(t, gs[0].Err(), greenlet.ErrKilled)
			})
		})
	}
}

func TestScope(t *testing.T) {
	errLate := errors.New("late")
	cases := map[string]struct {
		body    func(*greenlet.Group) error
		text    string
		elapsed time.Duration
	}{
		"a child fails": {func(gr *greenlet.Group) error {
			gr.Spawn(failAfter(time.Minute, errBoom))
			return nil
		}, "boom", time.Minute + time.Second},
		"a child interrupts the body": {func(gr *greenlet.Group) error {
			gr.Spawn(failAfter(time.Minute, errBoom))
			return parkForever()
		}, "boom", time.Minute + time.Second},
		"the body passes a failure on": {func(gr *greenlet.Group) error {
			return gr.Spawn(failAfter(time.Minute, errBoom)).Join()
		}, "boom", time.Minute + time.Second},
		"the body fails, then a child": {func(gr *greenlet.Group) error {
			gr.Spawn(func() error { _ = parkForever(); return errLate })
			return failAfter(time.Minute, errBoom)()
		}, "boom\nlate", time.Minute + time.Second},
		"the body kills the children": {func(gr *greenlet.Group) error { gr.Kill(); return nil }, "<nil>", time.Second},
		"the caller times out":        {func(*greenlet.Group) error { return nil }, "greenlet timed out", time.Hour + time.Second},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			reports := reported(t, nil, func() {
				var leaked *greenlet.Group
				start := timeshim.Now()
				err := greenlet.Timeout(time.Hour, func() error {
					return greenlet.Scope(func(gr *greenlet.Group) error {
						leaked = gr
						gr.Spawn(slowToDie)
						wantErr(t, greenlet.Yield(), nil)
						return c.body(gr)
					})
				})
				want(t, "error", fmt.Sprint(err), c.text)
				want(t, "elapsed", timeshim.Since(start), c.elapsed)
				want(t, "children left", leaked.Len(), 0)
				wantErr(t, leaked.Spawn(mustNotRun(t)).Join(), greenlet.ErrKilled)
				wantErr(t, greenlet.Yield(), nil)
			})
			wantErr(t, errors.Join(reports...), nil)
		})
	}
}

func TestScopeOutlivesItsChildren(t *testing.T) {
	onBatons(t, func(t *testing.T, clock *hubtest.Clock) {
		wantErr(t, greenlet.Scope(func(gr *greenlet.Group) error {
			gr.Spawn(func() error { gr.Spawn(sleeper(time.Minute)); return nil })
			return nil
		}), nil)
		want(t, "elapsed", clock.Elapsed(), time.Minute)

		var child *greenlet.Greenlet
		wantPanic(t, "boom", func() {
			_ = greenlet.Scope(func(gr *greenlet.Group) error {
				child = gr.Spawn(slowToDie)
				wantErr(t, greenlet.Yield(), nil)
				return explode()
			})
		})
		wantErr(t, child.Err(), greenlet.ErrKilled)
	})
}

func TestCallbacksCannotWaitForMany(t *testing.T) {
	onBatons(t, func(t *testing.T, _ *hubtest.Clock) {
		pool := greenlet.NewPool(1)
		g := spawnIn(t, pool, parkForever)
		var errs []error
		hub.Microtask(func() {
			_, spawnErr := pool.Spawn(nothing)
			_, anyErr := greenlet.WaitAny(g)
			_, mapErr := greenlet.Map(pool, []int{1}, napThenDouble)
			errs = []error{spawnErr, anyErr, mapErr, pool.Join(), pool.WaitAvailable(), greenlet.WaitIdle(),
				greenlet.Scope(func(*greenlet.Group) error { return nil })}
		})
		wantErr(t, greenlet.Yield(), nil)
		want(t, "calls", len(errs), 7)
		for _, err := range errs {
			wantErr(t, err, hub.ErrCannotBlock)
		}
	})
}

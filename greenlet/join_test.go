package greenlet_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

func TestWaitErrAndJoin(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		g := greenlet.SpawnLater(time.Hour, func() error { return errBoom })
		wantErr(t, greenlet.Timeout(time.Second, g.Wait), greenlet.ErrTimeout)
		want(t, "Dead after its waiter gave up", g.Dead(), false)
		wantErr(t, g.Err(), nil)
		wantErr(t, g.Wait(), nil)
		want(t, "Dead", g.Dead(), true)
		wantErr(t, g.Err(), errBoom)

		greenlet.Current().Kill()
		wantErr(t, g.Wait(), nil) // it need not wait
		wantErr(t, g.Join(), errBoom)
	})
}

func TestJoinAllWaitsForAllAndLeavesKillsOut(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		wantErr(t, greenlet.JoinAll(), nil)
		killed := parked(t)
		killed.Kill()
		other := errors.New("other")
		err := greenlet.JoinAll(
			greenlet.Spawn(sleeper(time.Hour)),
			killed,
			greenlet.SpawnLater(time.Minute, func() error { return errBoom }),
			greenlet.Spawn(func() error { return other }),
		)
		wantErr(t, err, errBoom, other)
		want(t, "text", fmt.Sprint(err), "boom\nother")
		want(t, "elapsed", clock.Elapsed(), time.Hour)
	})
}

func TestCancelledJoinAllLosesNoFailure(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		late := errors.New("late")
		reports := reported(t, opts, func() {
			early := greenlet.Spawn(func() error { return errBoom })
			slow := greenlet.SpawnLater(time.Minute, func() error { return late })
			expired, err := greenlet.MoveOnAfter(time.Second, func() error { return greenlet.JoinAll(slow, early) })
			want(t, "expired", expired, true)
			wantErr(t, err, errBoom, greenlet.ErrTimeout)
			wantErr(t, timeshim.Sleep(time.Hour), nil)
		})
		want(t, "reports", len(reports), 1)
		wantErr(t, errors.Join(reports...), late)
	})
}

func TestLinksAndJoinersAreServedInOrder(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		var tr trace
		g := parked(t)
		link := func(name string) {
			g.Link(func(ended *greenlet.Greenlet) {
				want(t, "argument", ended, g)
				wantErr(t, ended.Err(), greenlet.ErrKilled)
				tr.add(name)
				wantErr(t, timeshim.Sleep(time.Second), nil) // a link may block
			})
		}
		link("first")
		greenlet.Spawn(func() error { defer tr.add("joiner"); return g.Wait() })
		wantErr(t, greenlet.Yield(), nil)
		link("second")
		g.Kill()
		wantErr(t, g.Wait(), nil)
		link("late")
		tr.add("main")
		wantErr(t, timeshim.Sleep(time.Minute), nil)
		want(t, "order", tr.String(), "first joiner second main late")
	})
}

func TestLinksRunDuringShutdown(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		var tr trace
		link := func(name string) func(*greenlet.Greenlet) {
			return func(*greenlet.Greenlet) {
				wantErr(t, timeshim.Sleep(time.Hour), greenlet.ErrKilled)
				wantErr(t, greenlet.Shield(sleeper(time.Second)), nil)
				tr.add(name)
			}
		}
		reports := reported(t, opts, func() {
			greenlet.Current().Link(link("main"))
			parked(t).Link(func(*greenlet.Greenlet) { greenlet.Current().Link(link("chained")) })
			parked(t).Link(link("parked"))
			greenlet.SpawnLater(time.Hour, tr.step("never")).Link(link("unstarted"))
		})
		want(t, "reports", len(reports), 0)
		want(t, "order", tr.String(), "parked main unstarted chained")
	})
}

func TestLinkFromOutsideDuringShutdownRunsInTheHub(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		var home *hub.Hub
		ranIn := make(chan *hub.Hub, 1)
		reported(t, opts, func() {
			home = hub.Current()
			main := greenlet.Current()
			greenlet.Spawn(func() error {
				wantErr(t, parkForever(), greenlet.ErrKilled)
				return greenlet.Shield(func() error {
					return offHub(func() error {
						main.Link(func(*greenlet.Greenlet) { ranIn <- hub.Current() })
						return nil
					})
				})
			})
			wantErr(t, greenlet.Yield(), nil)
		})
		want(t, "the link ran in its hub", <-ranIn == home, true)
	})
}

func TestGreenletOutlivesItsHub(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		var g *greenlet.Greenlet
		reported(t, opts, func() { g = parked(t) })
		g.KillCause(errBoom)
		want(t, "Join", g.Join(), greenlet.ErrKilled)

		ranIn := make(chan *hub.Hub, 1)
		link := func(*greenlet.Greenlet) { ranIn <- hub.Current() }
		g.Link(link)
		want(t, "the link ran in no hub", <-ranIn == nil, true)
		var second *hub.Hub
		reported(t, opts, func() { second = hub.Current(); g.Link(link) })
		want(t, "the link ran in the caller's hub", <-ranIn == second, true)
	})
}

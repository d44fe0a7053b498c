package greenlet_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/timeshim"
)

// never is a Waitable that counts the requests left with it.
type never struct{ requests int }

func (n *never) OnReady(func()) (stop func()) {
	n.requests++
	return func() { n.requests-- }
}

func TestWaitAny(t *testing.T) {
	errLoser := errors.New("loser")
	reports := reported(t, nil, func() {
		idle := new(never)
		slow, fast := greenlet.Spawn(failAfter(time.Hour, errLoser)), greenlet.Spawn(failAfter(time.Minute, errBoom))
		first := func() string { return fmt.Sprint(greenlet.WaitAny(idle, slow, fast)) }
		_ = greenlet.Timeout(time.Second, func() error {
			want(t, "timed out", first(), "-1 greenlet timed out")
			return nil
		})
		want(t, "first to end", first(), "2 <nil>")
		wantErr(t, timeshim.Sleep(2*time.Hour), nil)
		greenlet.Current().Kill()
		want(t, "lowest of the ready, with no need to wait", first(), "1 <nil>")
		want(t, "requests left behind", idle.requests, 0)
	})
	want(t, "reports, since neither error was taken", len(reports), 2)
	wantErr(t, errors.Join(reports...), errLoser, errBoom)
}

func TestAsCompleted(t *testing.T) {
	reports := reported(t, nil, func() {
		var gs []*greenlet.Greenlet
		for _, seconds := range []time.Duration{3, 1, 100, 2} {
			gs = append(gs, greenlet.Spawn(failAfter(seconds*time.Second, errBoom)))
		}
		var tr trace
		_ = greenlet.Timeout(time.Minute, func() error {
			for g, err := range greenlet.AsCompleted(gs...) {
				if err != nil {
					tr.add(err.Error())
					continue
				}
				tr.add(fmt.Sprint(g.ID()))
				wantErr(t, g.Err(), errBoom)
				wantErr(t, timeshim.Sleep(5*time.Second), nil)
			}
			return nil
		})
		want(t, "order", tr.String(), "3 5 2 greenlet timed out")

		idle := new(never)
		for w := range greenlet.AsCompleted[greenlet.Waitable](idle, gs[0]) {
			want(t, "ready", w, greenlet.Waitable(gs[0]))
			break
		}
		want(t, "requests left behind", idle.requests, 0)
		wantErr(t, timeshim.Sleep(time.Hour), nil)
	})
	want(t, "reports, of the one that ended after the loop", len(reports), 1)
}

func TestKillAllWaitsAndSparesTheCaller(t *testing.T) {
	onBatons(t, func(t *testing.T, clock *hubtest.Clock) {
		gs := []*greenlet.Greenlet{
			greenlet.Spawn(slowToDie), greenlet.Current(),
			greenlet.Spawn(func() error { _ = slowToDie(); return errBoom }),
		}
		wantErr(t, greenlet.Yield(), nil)
		wantErr(t, greenlet.KillAll(gs...), errBoom)
		want(t, "elapsed", clock.Elapsed(), time.Second)
		wantErr(t, greenlet.Cancelled(), nil)
	})
}

func TestAfterEndCanBeStopped(t *testing.T) {
	onBatons(t, func(t *testing.T, _ *hubtest.Clock) {
		var tr trace
		g := greenlet.Spawn(nothing)
		link := func(name string) func() bool { return g.AfterEnd(func(*greenlet.Greenlet) { tr.add(name) }) }
		stopA, stopB := link("a"), link("b")
		want(t, "stop in time", stopA(), true)
		want(t, "stop twice", stopA(), false)
		wantErr(t, g.Join(), nil)
		want(t, "stop after the end", stopB() || link("c")(), false)
		wantErr(t, greenlet.WaitIdle(), nil)
		want(t, "links", tr.String(), "b c")
	})
}

func TestWaitIdleOutlastsYieldsButNotSleeps(t *testing.T) {
	onBatons(t, func(t *testing.T, clock *hubtest.Clock) {
		yields := 0
		greenlet.Spawn(func() error {
			for ; yields < 500 && greenlet.Yield() == nil; yields++ {
			}
			return timeshim.Sleep(time.Hour)
		})
		wantErr(t, greenlet.Timeout(0, greenlet.WaitIdle), greenlet.ErrTimeout)
		wantErr(t, greenlet.WaitIdle(), nil)
		want(t, "yields", yields, 500)
		want(t, "elapsed", clock.Elapsed(), 0)
	})
}

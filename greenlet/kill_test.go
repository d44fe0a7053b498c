package greenlet_test

import (
	"context"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

func TestKillSticksAndNeverSwitches(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		var tr trace
		other := parked(t)
		g := greenlet.Spawn(func() error {
			defer tr.add("defer")
			wantErr(t, greenlet.Cancelled(), nil)
			wantErr(t, timeshim.Sleep(time.Hour), greenlet.ErrKilled, errBoom)
			wantErr(t, greenlet.Yield(), greenlet.ErrKilled, errBoom)
			wantErr(t, other.Wait(), greenlet.ErrKilled, errBoom)
			wantErr(t, greenlet.Cancelled(), greenlet.ErrKilled, errBoom)
			return nil
		})
		wantErr(t, greenlet.Yield(), nil)
		g.KillCause(errBoom)
		g.Kill()
		tr.add("killer")
		wantErr(t, g.Join(), nil) // the outcome is what it returned
		want(t, "order", tr.String(), "killer defer")
		want(t, "elapsed", clock.Elapsed(), 0)
	})
}

func TestKillDuringYieldFailsTheNextCall(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		g := greenlet.Spawn(func() error {
			wantErr(t, greenlet.Yield(), nil)
			return greenlet.Yield()
		})
		wantErr(t, greenlet.Yield(), nil)
		g.Kill()
		wantErr(t, g.Join(), greenlet.ErrKilled)
	})
}

func TestKillBeforeStart(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		var tr trace
		for _, g := range []*greenlet.Greenlet{
			greenlet.Spawn(tr.step("body")),
			greenlet.SpawnLater(0, tr.step("body")),
			greenlet.SpawnLater(time.Minute, tr.step("body")),
			greenlet.Async(func() (int, error) { return 1, tr.step("body")() }).Greenlet,
		} {
			g.Link(func(*greenlet.Greenlet) { tr.add("link") })
			g.KillCause(errBoom)
			g.Kill()
			want(t, "Dead", g.Dead(), true)
			wantErr(t, g.Join(), greenlet.ErrKilled, errBoom)
		}
		wantErr(t, timeshim.Sleep(time.Hour), nil)
		want(t, "events", tr.String(), "link link link link")
	})
}

func TestKillAfterTheDelayButBeforeTheStart(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		var tr trace
		var victim *greenlet.Greenlet
		greenlet.SpawnLater(time.Second, func() error { victim.Kill(); return nil })
		victim = greenlet.SpawnLater(time.Second, tr.step("body"))
		wantErr(t, victim.Join(), greenlet.ErrKilled)
		want(t, "events", tr.String(), "")
	})
}

func TestKillJoinAndLinkFromOutside(t *testing.T) {
	for name, outside := range outsiders {
		t.Run(name, func(t *testing.T) {
			testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
				hubtest.Run(t, func() {
					links := 0 // unguarded, so the race detector checks where links run
					for _, g := range []*greenlet.Greenlet{parked(t), greenlet.SpawnLater(time.Hour, nothing)} {
						wantErr(t, outside(func() error {
							wantErr(t, greenlet.Timeout(time.Millisecond, g.Join), greenlet.ErrTimeout)
							g.Link(func(*greenlet.Greenlet) { links++ })
							g.KillCause(errBoom)
							return g.Join()
						}, opts...), greenlet.ErrKilled, errBoom)
					}
					wantErr(t, greenlet.Yield(), nil)
					want(t, "links", links, 2)
				}, opts...)
			})
		})
	}
}

func TestHoldLetsAnOutsiderKillAnIdleHub(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		g, release := parked(t), hub.Current().Hold()
		time.AfterFunc(5*time.Millisecond, func() { defer release(); g.Kill() })
		wantErr(t, g.Join(), greenlet.ErrKilled)
	})
}

func TestSpawnDuringShutdownIsAsAfterAnyKill(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		var tr trace
		reports := reported(t, opts, func() {
			greenlet.Spawn(func() error {
				wantErr(t, parkForever(), greenlet.ErrKilled)
				greenlet.Spawn(tr.step("bare"))
				defer func() { greenlet.Spawn(tr.step("never")) }()
				return greenlet.Shield(func() error {
					greenlet.Spawn(func() error { defer tr.add("forgotten"); return parkForever() })
					return greenlet.SpawnLater(time.Second, tr.step("shielded")).Join()
				})
			})
			wantErr(t, greenlet.Yield(), nil)
		})
		want(t, "reports", len(reports), 0)
		want(t, "events", tr.String(), "bare shielded forgotten")
	})
}

func TestCarelessRetryLoopLetsOthersRun(t *testing.T) {
	done, cancel := context.WithCancel(t.Context())
	cancel()
	testkit.Run(t, func(t *testing.T) {
		other := parked(t)
		retryUntilTimer := func(call func() error) {
			stop := false
			timeshim.AfterFunc(time.Millisecond, func() { stop = true })
			for !stop {
				wantErr(t, call(), greenlet.ErrKilled)
			}
		}
		retryUntilTimer(func() error { return greenlet.WithContext(done, sleeper(time.Hour)) })
		greenlet.Current().Kill()
		retryUntilTimer(parkForever)
		retryUntilTimer(other.Join)
		retryUntilTimer(func() error { return greenlet.Timeout(time.Hour, parkForever) })
		retryUntilTimer(func() error { return offHub(nothing) })
	})
}

func TestHundredthIgnoredFailurePanics(t *testing.T) {
	calls := map[string]func() error{
		"Yield":   greenlet.Yield,
		"Sleep":   sleeper(time.Hour),
		"Timeout": func() error { return greenlet.Timeout(time.Hour, sleeper(time.Hour)) },
	}
	everywhere(t, func(t *testing.T) {
		for name, call := range calls {
			count := 0
			wantPanic(t, "instead of ignoring: greenlet timed out", func() {
				_ = greenlet.Timeout(0, func() error {
					for _ = parkForever(); count < 1000; _ = call() {
						count++
					}
					return nil
				})
			})
			want(t, name+" calls", count, 100)
		}
	})
}

func TestHandledTimeoutsNeverAddUpToAPanic(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		for range 300 {
			wantErr(t, greenlet.Timeout(0, sleeper(time.Hour)), greenlet.ErrTimeout)
		}
	})
}

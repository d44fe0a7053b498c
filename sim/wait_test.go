package sim_test

import (
	"errors"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/timeshim"
)

var errNotYet = errors.New("not yet")

func TestDoReturnsTheErrorOfItsFunctionOrOfItsHost(t *testing.T) {
	scenario(t, func(t *testing.T) {
		db := sim.NewHost("db", nil)
		expect(t, db.Do(func() error { return errNotYet }), errNotYet)
		expect(t, sim.CurrentHost().Do(func() error { return nil }), nil)

		timeshim.AfterFunc(time.Second, db.Restart)
		expect(t, db.Do(func() error { return timeshim.Sleep(time.Hour) }), sim.ErrHostDown)
		expect(t, db.Do(func() error { db.Crash(); return nil }), sim.ErrHostDown)
		expect(t, db.Do(func() error { t.Error("it ran on a host that is down"); return nil }), sim.ErrHostDown)
	})
}

func TestATimeoutAroundDoEndsItsFunction(t *testing.T) {
	scenario(t, func(t *testing.T) {
		var ended error
		err := greenlet.Timeout(time.Second, func() error {
			return sim.NewHost("db", nil).Do(func() error {
				ended = timeshim.Sleep(time.Hour)
				return ended
			})
		})
		expect(t, err, hub.ErrTimeout)
		sleep(t, time.Second)
		expect(t, ended, greenlet.ErrKilled)
	})
}

func TestEventuallyNoticesWithinAHundredthOfItsLimit(t *testing.T) {
	scenario(t, func(t *testing.T) {
		const limit = 100 * time.Second
		for _, after := range []time.Duration{0, time.Millisecond, 37 * time.Second, limit} {
			start := timeshim.Now()
			expect(t, sim.Eventually(limit, func() error {
				if timeshim.Since(start) < after {
					return errNotYet
				}
				return nil
			}), nil)
			if late := timeshim.Since(start) - after; late < 0 || late > min(after, limit/100) {
				t.Errorf("what held after %v was noticed %v later", after, late)
			}
		}
	})
}

func TestEventuallyGivesUpAtItsLimitOrWhenCancelled(t *testing.T) {
	scenario(t, func(t *testing.T) {
		never := func() error { return errNotYet }
		for _, limit := range []time.Duration{0, time.Nanosecond, time.Hour} {
			start := timeshim.Now()
			expect(t, sim.Eventually(limit, never), errNotYet)
			if took := timeshim.Since(start); took != limit {
				t.Errorf("a limit of %v took %v", limit, took)
			}
		}
		expect(t, greenlet.Timeout(time.Second, func() error { return sim.Eventually(time.Hour, never) }), hub.ErrTimeout)
	})
}

func TestTheErrorOfDoIsLostWithItsCaller(t *testing.T) {
	scenario(t, func(t *testing.T) {
		db := sim.NewHost("db", nil)
		ended := false
		client := sim.NewHost("client", func() error {
			return db.Do(func() error {
				sleep(t, time.Minute)
				ended = true
				return errors.New("nobody is left to take this")
			})
		})
		sleep(t, time.Second)
		client.Crash()
		sleep(t, time.Hour)
		if !ended {
			t.Error("the crash of another host ended the function")
		}
	})
}

func TestAPanicInDoFailsTheRunThoughItsCallerGoesOn(t *testing.T) {
	retrying := func(first func() error) error {
		return sim.Run(1, func() error {
			db := sim.NewHost("db", nil)
			_ = db.Do(first)
			return sim.Eventually(time.Second, func() error { return db.Do(func() error { return nil }) })
		})
	}
	panics := func() error { panic(errNotYet) }
	expect(t, retrying(panics), errNotYet)
	expect(t, retrying(func() error { return greenlet.Spawn(panics).Join() }), nil) // the program has taken this one
}

func TestEventuallyAddsNothingToTheFailureThatEndsItsRun(t *testing.T) {
	broken := errors.New("it is broken")
	err := sim.Run(1, func() error {
		sim.NewHost("db", func() error { return broken })
		return sim.Eventually(time.Hour, func() error { return errNotYet })
	})
	if !errors.Is(err, broken) || errors.Is(err, errNotYet) {
		t.Error(err)
	}
}

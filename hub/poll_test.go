package hub_test

import (
	"bytes"
	"runtime/debug"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/monkey"
)

// pollSpy is a clock, which every poll reads. It counts those made by a parked greenlet.
type pollSpy struct{ byParked int }

func (*pollSpy) Advance(time.Duration) {}

func (s *pollSpy) Now() time.Time {
	if stack := debug.Stack(); bytes.Contains(stack, []byte("Hub).Poll(")) && bytes.Contains(stack, []byte(").Suspend(")) {
		s.byParked++
	}
	return time.Unix(0, 0)
}

func TestOnlyABusyGreenletPollsOnItsOwnStack(t *testing.T) {
	if monkey.Patched() {
		t.Skip("a patched build has no channel baton")
	}
	waitOutside := func(times int) (err error) {
		for ; times > 0 && err == nil; times-- {
			w := core.Current().NewWaiter()
			time.AfterFunc(100*time.Microsecond, func() { w.Wake() })
			err = w.Park("a goroutine", core.Outside, time.Time{})
		}
		return err
	}
	spy := new(pollSpy)
	wantErr(t, hub.Run(func() error {
		for range 50 {
			wantErr(t, greenlet.Spawn(func() error { return waitOutside(2) }).Join(), nil)
		}
		wantEqual(t, "polls by greenlets that seldom wait", spy.byParked, 0)
		for tries := 0; tries < 1000 && spy.byParked == 0; tries++ {
			wantErr(t, waitOutside(1), nil)
		}
		wantEqual(t, "a busy greenlet has polled", spy.byParked > 0, true)
		return nil
	}, hub.WithBaton(hub.ChannelBaton), hub.WithClock(spy)), nil)
}

package hub_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

func TestVirtualTimersFireByDeadlineThenCreation(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		var order string
		for i, hours := range []time.Duration{3, 1, 2, 1} {
			timeshim.AfterFunc(hours*time.Hour, func() { order += fmt.Sprintf("%d@%v ", i, clock.Elapsed().Hours()) })
		}
		wantErr(t, timeshim.Sleep(4*time.Hour), nil)
		wantEqual(t, "order", order, "1@1 3@1 2@2 0@3 ")
		wantEqual(t, "elapsed", clock.Elapsed(), 4*time.Hour)
	})
}

func TestVirtualTimeWaitsForOffload(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		timeshim.AfterFunc(time.Hour, func() {})
		_, err := hub.Offload(func(context.Context) (int, error) { time.Sleep(time.Millisecond); return 0, nil })
		wantErr(t, err, nil)
		wantEqual(t, "elapsed", clock.Elapsed(), 0)

		// Having cancelled the work, the clock waits again for it to notice.
		wantErr(t, greenlet.Timeout(time.Millisecond, func() error {
			_, err := hub.Offload(func(ctx context.Context) (int, error) {
				defer time.Sleep(time.Millisecond)
				return awaitCancel(ctx)
			})
			return err
		}), hub.ErrTimeout)
		wantEqual(t, "elapsed", clock.Elapsed(), time.Millisecond)
	})
}

func sleepAtLeast(t *testing.T, d time.Duration) {
	t.Helper()
	start := time.Now()
	wantErr(t, timeshim.Sleep(d), nil)
	if slept := time.Since(start); slept < d {
		t.Errorf("Sleep(%v) returned after %v", d, slept)
	}
}

func TestSleepNeverEndsEarly(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		for range 50 {
			sleepAtLeast(t, 200*time.Microsecond)
		}
		time.Sleep(20 * time.Millisecond) // leaves the hub's last reading of the clock stale
		sleepAtLeast(t, 10*time.Millisecond)
	})
}

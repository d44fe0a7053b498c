package hub_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
)

func TestParkWithADeadlineDoesNotStick(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		w, aborted := hub.NewWaiter(), false
		err := w.ParkWith("nothing", func() { aborted = true }, hub.ParkOptions{Deadline: clock.Now().Add(time.Hour)})
		wantErr(t, err, os.ErrDeadlineExceeded)
		wantEqual(t, "aborted, and too late to wake", aborted && !w.Wake(), true)
		wantEqual(t, "elapsed", clock.Elapsed(), time.Hour)
		wantErr(t, greenlet.Yield(), nil)
	})
}

func TestExternalWaitIsNoDeadlock(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		w := hub.NewWaiter()
		time.AfterFunc(5*time.Millisecond, func() { w.Wake() })
		wantErr(t, w.ParkWith("a real timer", nil, hub.ParkOptions{External: true}), nil)
	})
}

func TestErrKilledMatchesCanceled(t *testing.T) { wantErr(t, hub.ErrKilled, context.Canceled) }

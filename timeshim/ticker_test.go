package timeshim_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

func TestTickerDoesNotDriftAndSkipsToTheLatest(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		start, ticker := timeshim.Now(), timeshim.NewTicker(time.Second)
		for tick := time.Second; tick <= 100*time.Second; tick += time.Second {
			wantDue(t, ticker, start, tick)
			want(t, "elapsed", clock.Elapsed(), tick)
			clock.Advance(300 * time.Millisecond)
		}
		clock.Advance(5 * time.Second)
		wantDue(t, ticker, start, 105*time.Second)
		wantDue(t, ticker, start, 106*time.Second)

		ticker.Stop()
		ticker.Reset(time.Minute)
		wantDue(t, ticker, start, 166*time.Second)
	})
}

func TestTickerStaysOnItsGridInRealTime(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		ticker := timeshim.NewTicker(time.Millisecond)
		last, err := ticker.Wait()
		wantErr(t, err, nil)
		for range 10 {
			due, err := ticker.Wait()
			wantErr(t, err, nil)
			if gap := due.Sub(last); gap <= 0 || gap%time.Millisecond != 0 || time.Until(due) > 0 {
				t.Errorf("a tick came %v after the last, and %v early", gap, time.Until(due))
			}
			last = due
		}
	})
}

func TestWaitersTakeTicksInTurn(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		ticker := timeshim.NewTicker(time.Second)
		var order strings.Builder
		worker := func(name string) *greenlet.Greenlet {
			return greenlet.Spawn(func() error {
				for range 3 {
					if _, err := ticker.Wait(); err != nil {
						return err
					}
					order.WriteString(name)
				}
				return nil
			})
		}
		wantErr(t, greenlet.JoinAll(worker("a"), worker("b"), worker("c")), nil)
		want(t, "order", order.String(), "abcabcabc")
	})
}

func TestCancelledCallerGetsNoTick(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		start, ticker := timeshim.Now(), timeshim.NewTicker(time.Second)
		clock.Advance(time.Second)
		greenlet.Current().Kill()
		wantErr(t, waitOn(ticker)(), greenlet.ErrKilled)
		_ = greenlet.Shield(func() error { wantDue(t, ticker, start, time.Second); return nil })
	})
}

func TestStopBeatsAnOverdueTick(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		ticker := timeshim.NewTicker(time.Second)
		clock.Advance(time.Second)
		greenlet.Spawn(func() error { ticker.Stop(); return nil })
		wantErr(t, waitOn(ticker)(), timeshim.ErrStopped)
	})
}

func TestKilledWaiterPassesItsPlaceOn(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		ticker := timeshim.NewTicker(time.Minute)
		first, second := greenlet.Spawn(waitOn(ticker)), greenlet.Spawn(waitOn(ticker))
		timeshim.AfterFunc(time.Second, first.Kill)
		wantErr(t, second.Join(), nil)
		wantErr(t, first.Err(), greenlet.ErrKilled)
		want(t, "elapsed", clock.Elapsed(), time.Minute)
	})
}

func TestTickerSharedAcrossHubsDeliversEachTickOnce(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		ticker := timeshim.NewTicker(200 * time.Microsecond)
		var seen sync.Map
		receive := func() error {
			for range 10 {
				due, err := ticker.Wait()
				if err != nil {
					return err
				}
				_, repeated := seen.LoadOrStore(due, true)
				want(t, "a tick was repeated", repeated, false)
			}
			return nil
		}
		var receivers sync.WaitGroup
		for range 2 {
			receivers.Go(func() { wantErr(t, receive(), nil) })
			receivers.Go(func() {
				wantErr(t, hub.Run(receive, slices.Concat(opts, []hub.Option{hub.WithStrictDeadlock()})...), nil)
			})
		}
		receivers.Wait()
	})
}

package timeshim

import (
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
)

// Ticker delivers a tick every period, without drift: ticks fall on whole
// periods from its start, and a slow receiver skips to the latest. Any goroutine
// may call its methods. A forgotten Ticker costs nothing.
type Ticker struct{ schedule schedule }

// NewTicker returns a ticker whose first tick is one period away. It panics if
// period is not positive.
func NewTicker(period time.Duration) *Ticker {
	t := &Ticker{schedule{clock: core.CurrentHub()}}
	t.Reset(period)
	return t
}

// Wait parks until the next tick, and returns the time it was due; if one is
// overdue it only yields. It returns [ErrStopped] once the ticker is stopped. A
// killed or timed-out caller gets an error, and no tick. Each tick goes to one
// waiter, first come first served.
func (t *Ticker) Wait() (time.Time, error) { return t.schedule.wait("Ticker.Wait", true) }

// Stop ends the ticks, and any Wait under way.
func (t *Ticker) Stop() { t.schedule.set(time.Time{}, 0) }

// Reset starts the ticker afresh from now. It panics if period is not positive.
func (t *Ticker) Reset(period time.Duration) {
	if period <= 0 {
		panic("timeshim: a Ticker needs a positive period, not " + period.String())
	}
	t.schedule.set(t.schedule.clock.Now().Add(period), period)
}

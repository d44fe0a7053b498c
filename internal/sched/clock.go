package sched

import (
	"math"
	"time"
)

// Now returns the time on the caller's clock.
func Now() time.Time { return CurrentHub().Now() }

// Now returns the time on t's clock.
func (t *Task) Now() time.Time { return t.Hub().Now() }

// Now returns the time on h's clock; a nil hub has the real one.
func (h *Hub) Now() time.Time {
	if h != nil && h.config.Clock != nil {
		return h.config.Clock.Now()
	}
	return time.Now()
}

// elapsed reads the clock afresh, as an offset from the epoch.
func (h *Hub) elapsed() time.Duration {
	if h.config.Clock != nil {
		return h.config.Clock.Now().Sub(h.epoch)
	}
	return time.Since(h.epoch)
}

// after returns the instant d from now, or the last one if that overflows.
func (h *Hub) after(d time.Duration) time.Duration {
	now := h.elapsed()
	return now + min(max(d, 0), math.MaxInt64-now)
}

// instant converts a time to an offset from the epoch.
func (h *Hub) instant(at time.Time) time.Duration {
	if h.config.Clock == nil && at == at.Round(0) { //nolint:staticcheck // == tells whether there is a monotonic reading
		return h.after(time.Until(at)) // the wall clock may have been set since the epoch
	}
	return at.Sub(h.epoch)
}

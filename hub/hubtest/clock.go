package hubtest

import (
	"math"
	"sync/atomic"
	"time"
)

var clockStart = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// Clock is virtual time for [hub.WithClock]. Any goroutine may use it.
type Clock struct{ elapsed atomic.Int64 }

// NewClock returns a clock that reads midnight UTC on 1 January 2000.
func NewClock() *Clock { return new(Clock) }

// Now returns the virtual time.
func (c *Clock) Now() time.Time { return clockStart.Add(c.Elapsed()) }

// Elapsed returns how far the clock has advanced.
func (c *Clock) Elapsed() time.Duration { return time.Duration(c.elapsed.Load()) }

// Advance moves the clock forward, to 292 years at most. The hub calls it when
// idle; a greenlet may, to stand for time spent computing.
func (c *Clock) Advance(d time.Duration) {
	if d < 0 {
		panic("hubtest: Clock.Advance with a negative duration; time cannot go back")
	}
	for {
		old := c.elapsed.Load()
		if c.elapsed.CompareAndSwap(old, old+min(int64(d), math.MaxInt64-old)) {
			return
		}
	}
}

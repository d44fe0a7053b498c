// Package timeshim is package time for greenlets: waiting parks only the caller,
// and the time is the hub's, which a test can make virtual.
//
//	for range 3 {
//		if err := timeshim.Sleep(time.Second); err != nil {
//			return err // killed or timed out
//		}
//	}
//
// Outside a hub everything works on the real clock, and simply blocks. A Timer
// or Ticker keeps the clock of the place where it was made, so one on virtual
// time should be made and waited for in the same hub.
package timeshim

import (
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
)

// Sleep parks the caller for at least d, or yields if d is not positive. A kill
// or timeout ends it early with an error. The 100th Sleep or Yield in a row to
// fail panics, since a loop is ignoring the error.
func Sleep(d time.Duration) error { return core.Current().Sleep(d) }

// Now returns the time on the hub's clock.
func Now() time.Time { return core.CurrentHub().Now() }

// Since returns the time that has passed since t, on the hub's clock.
func Since(t time.Time) time.Duration { return Now().Sub(t) }

// Until returns the time left until t, on the hub's clock.
func Until(t time.Time) time.Duration { return t.Sub(Now()) }

package simulated

import (
	"fmt"
	"time"

	"github.com/greenhub/greenhub/sim"
)

// recoveryLimit is the virtual time that a library gets to recover from a fault.
const recoveryLimit = time.Minute

// Await waits until done reports true. what says what that would mean.
func Await(what string, done func() bool) error {
	for start := time.Now(); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Since(start) > recoveryLimit {
			return fmt.Errorf("waited %v for %s", recoveryLimit, what)
		}
	}
	return nil
}

// Pause sleeps for d and up to half as long again, so that faults land at any point of a call.
func Pause(d time.Duration) { time.Sleep(d + time.Duration(sim.Rand().Int64N(int64(d/2)))) }

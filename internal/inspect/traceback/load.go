package traceback

import (
	"runtime/metrics"
	"time"
)

// settleTime is how long OthersWait keeps looking. Waking its caller sets a thread
// searching for work, which the runtime counts as a running goroutine.
const settleTime = time.Millisecond

// OthersWait reports whether, at some moment, no goroutine but the caller runs Go
// code or is ready to. Its cost does not depend on how many there are.
func OthersWait() bool {
	counts := []metrics.Sample{{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}}
	for start := time.Now(); time.Since(start) < settleTime; {
		metrics.Read(counts)
		running, runnable := counts[0].Value, counts[1].Value
		if running.Kind() != metrics.KindUint64 || runnable.Kind() != metrics.KindUint64 {
			return false
		}
		if running.Uint64()+runnable.Uint64() <= 1 {
			return true
		}
		for read := time.Now(); time.Since(read) < settleTime/20; {
			// Reading takes the scheduler's lock, and sleeping would start another search.
		}
	}
	return false
}

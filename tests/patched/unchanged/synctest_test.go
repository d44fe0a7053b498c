//go:build linux && !basepatch

package unchanged

import (
	"context"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestBubbleWaitsForGoroutinesThatCanRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var count atomic.Int32
		start := time.Now()
		for range 3 {
			go func() {
				next, stop := iter.Pull(slices.Values([]int32{1, 2}))
				defer stop()
				for n, ok := next(); ok; n, ok = next() {
					mu.Lock()
					count.Add(n)
					mu.Unlock()
				}
			}()
		}
		time.AfterFunc(0, func() { count.Add(1) })
		synctest.Wait()
		equal(t, "the count", count.Load(), 10)
		equal(t, "the time taken", time.Since(start), 0)
	})
}

func TestBubbleKeepsExactTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		equal(t, "the start", start.UTC(), time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC))
		ctx, cancel := context.WithTimeout(t.Context(), 35*time.Hour)
		defer cancel()
		ticks := 0
		var ticking sync.WaitGroup
		ticking.Go(func() {
			for tick := time.Tick(10 * time.Hour); ; ticks++ {
				select {
				case <-tick:
				case <-ctx.Done():
					return
				}
			}
		})
		stopped := time.AfterFunc(time.Hour, func() { t.Error("a stopped timer has fired") })
		equal(t, "it was pending", stopped.Stop(), true)
		time.Sleep(35*time.Hour - 1)
		synctest.Wait()
		equal(t, "the error just before", ctx.Err(), nil)
		ticking.Wait()
		equal(t, "ticks", ticks, 3)
		equal(t, "the time taken", time.Since(start), 35*time.Hour)
	})
}

func TestBubbleReportsDeadlock(t *testing.T) {
	needFaulty(t)
	synctest.Test(t, func(*testing.T) { <-make(chan int) })
}

func TestBubbleLosesAnUpdate(t *testing.T) {
	needFaulty(t)
	synctest.Test(t, loseUpdate)
}

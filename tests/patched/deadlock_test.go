//go:build linux

package patched

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/sched/engine"
	"github.com/greenhub/greenhub/monkey"
)

const deadlockWarning = 20 * moment

var promptWarning = engine.Option[hub.Option](func(c *engine.Config) { c.Core.DeadlockWarning = deadlockWarning })

// deadlock has each of several goroutines hold a lock and want the next. Unlocking the first
// lock frees them all, as Go lets any goroutine do.
func deadlock(pairs []lockPair, start func(i int, fn func())) (free func()) {
	var holding, ended sync.WaitGroup
	holding.Add(len(pairs))
	ended.Add(len(pairs))
	for i, pair := range pairs {
		start(i, func() {
			defer ended.Done()
			pair.held.Lock()
			holding.Done()
			holding.Wait()
			take(pairs[(i+1)%len(pairs)].wanted)
			if i > 0 {
				pair.held.Unlock()
			}
		})
	}
	return func() {
		pairs[0].held.Unlock()
		ended.Wait()
	}
}

func TestCycleOfLockWaitsIsReportedOnce(t *testing.T) {
	needPatch(t)
	spawn := func(i int, fn func()) {
		greenlet.Spawn(func() error { fn(); return nil }).SetName(fmt.Sprint("link", i))
	}
	for place, startOther := range map[string]func(int, func()){
		"greenlets":  spawn,
		"goroutines": func(_ int, fn func()) { monkey.Go(fn) },
		"other hubs": func(_ int, fn func()) {
			monkey.Go(func() { check(hub.Run(func() error { fn(); return nil })) })
		},
	} {
		for kind := range lockPairs() {
			for _, length := range []int{1, 2, 12} {
				t.Run(fmt.Sprint(place, "/", kind, "/", length), func(t *testing.T) {
					pairs := make([]lockPair, length)
					for i := range pairs {
						pairs[i] = lockPairs()[kind]
					}
					reports := make(chan error, 100)
					run(t, func() {
						free := deadlock(pairs, func(i int, fn func()) {
							if i == 0 {
								spawn(i, fn)
							} else {
								startOther(i, fn)
							}
						})
						report := <-reports // a wait like this one hides any other deadlock from the hub
						matches(t, report, hub.ErrDeadlock)
						equal(t, "lines with a place", strings.Count(report.Error(), "lock_test.go:"), length)
						equal(t, "the greenlet is named", strings.Contains(report.Error(), `"link0": in sync.`), true)
						time.Sleep(2 * deadlockWarning)
						equal(t, "later reports", len(reports), 0)
						free()
					}, promptWarning, hub.WithErrorHandler(func(err error) { reports <- err }))
				})
			}
		}
	}
}

func TestStrictHubEndsOnACycleOfLockWaits(t *testing.T) {
	needPatch(t)
	err := hub.Run(func() error {
		free := deadlock([]lockPair{lockPairs()["Mutex"], lockPairs()["Mutex"]}, func(_ int, fn func()) { go fn() })
		defer free()
		<-greenlet.Context().Done()
		return nil
	}, promptWarning, hub.WithStrictDeadlock())
	matches(t, err, hub.ErrDeadlock)
}

func TestLongWaitForALockIsNoDeadlock(t *testing.T) {
	green(t, func() {
		take(chain(3, func() { time.Sleep(4 * deadlockWarning) }))
	}, promptWarning)
}

// Nothing says whose read lock a third goroutine has released, so neither reader is blamed.
func TestReadLockThatWasHandedOnIsInNoCycle(t *testing.T) {
	green(t, func() {
		for _, takerWaits := range []bool{false, true} {
			for _, otherIsFirst := range []bool{false, true} {
				var rw sync.RWMutex
				other := func() {
					go func() {
						rw.RLock()
						defer rw.RUnlock()
						time.Sleep(4 * deadlockWarning)
					}()
					runtime.Gosched()
				}
				if otherIsFirst {
					other()
				}
				rw.RLock()
				if takerWaits {
					runtime.Gosched()
				}
				if !otherIsFirst {
					other()
				}
				var released atomic.Bool
				monkey.Go(func() {
					rw.RUnlock()
					released.Store(true)
				})
				spinUntil(&released)
				take(&rw)
			}
		}
	}, promptWarning, hub.WithStallThreshold(0))
}

func TestIteratorThatWantsItsConsumersLockIsADeadlock(t *testing.T) {
	needPatch(t)
	err := hub.Run(func() error {
		var mu sync.Mutex
		var consumer sync.WaitGroup
		consumer.Go(func() {
			mu.Lock()
			pull(func() { take(&mu) })
		})
		<-greenlet.Context().Done()
		mu.Unlock()
		consumer.Wait()
		return nil
	}, promptWarning, hub.WithStrictDeadlock())
	matches(t, err, hub.ErrDeadlock)
}

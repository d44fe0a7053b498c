//go:build linux

package patched

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/monkey"
)

func TestBusyGoroutinesOutliveRunOneAtATime(t *testing.T) {
	var stop atomic.Bool
	var alone exclusion
	var busy sync.WaitGroup
	var turns atomic.Int64
	green(t, func() {
		for range 3 {
			busy.Go(func() {
				for !stop.Load() {
					alone.check()
					turns.Add(1)
					runtime.Gosched()
				}
			})
		}
	}, hub.WithGrace(time.Hour))
	for enough := turns.Load() + 300; turns.Load() < enough; {
		time.Sleep(moment)
	}
	stop.Store(true)
	busy.Wait()
	alone.verify(t)
}

func TestSpawnedGreenletStuckInAWaitIsReported(t *testing.T) {
	needPatch(t)
	err := hub.Run(func() error {
		greenlet.Spawn(stuckForGood)
		return greenlet.Yield()
	}, hub.WithGrace(100*moment))
	matches(t, err, hub.ErrShutdownTimeout)
	if !strings.Contains(fmt.Sprint(err), "life_test.go:") {
		t.Errorf("the report does not say where it is stuck: %v", err)
	}
}

func stuckForGood() error { select {} }

// The runtime reuses the records of ended goroutines, greenlets among them.
func TestPlainGoroutinesAreUntouched(t *testing.T) {
	green(t, func() {
		var group sync.WaitGroup
		for range 500 {
			group.Go(func() {})
		}
		group.Wait()
		var done atomic.Bool
		monkey.Go(func() {
			defer done.Store(true)
			for range 500 {
				group.Go(func() { equal(t, "hub", hub.Current(), nil) })
			}
			group.Wait()
			homes := make(chan *hub.Hub)
			time.AfterFunc(moment, func() { homes <- hub.Current() })
			equal(t, "callback's hub", <-homes, nil)
		})
		for !done.Load() { // they need no baton
		}
	})
}

func TestTracebackNamesTheGoStatement(t *testing.T) {
	green(t, func() {
		stacks := make(chan string)
		go func() { stacks <- string(debug.Stack()) }()
		_, creator, _ := strings.Cut(<-stacks, "created by ")
		if !strings.Contains(creator, t.Name()) {
			t.Errorf("created by %s", creator)
		}
	})
}

// The collector stops greenlets at any point, also on their way into a wait.
func TestCollectorStress(t *testing.T) {
	needPatch(t)
	defer debug.SetGCPercent(debug.SetGCPercent(1))
	var stop atomic.Bool
	var collector, hubs sync.WaitGroup
	collector.Go(func() {
		for !stop.Load() {
			runtime.GC()
		}
	})
	for range 2 {
		hubs.Go(func() { run(t, func() { churn(t) }) })
	}
	hubs.Wait()
	stop.Store(true)
	collector.Wait()
}

func churn(t *testing.T) {
	const workers, rounds = 8, 60
	var group sync.WaitGroup
	var garbage [][]byte
	done := 0
	for range workers {
		group.Go(func() {
			for round := range rounds {
				for _, wait := range waits {
					atDepth(round, func() {
						wait(func() { done++; garbage = append(garbage[:done%2*len(garbage)], make([]byte, 512)) })
					})
				}
				for range 50 {
					time.Sleep(time.Nanosecond)
				}
			}
		})
	}
	group.Wait()
	equal(t, "waits", done, workers*rounds*len(waits))
}

// atDepth varies the stack, so that it grows and shrinks around waits.
func atDepth(depth int, fn func()) {
	var frame [256]byte
	if depth == 0 {
		fn()
		return
	}
	atDepth(depth-1, fn)
	runtime.KeepAlive(&frame)
}

// A sleeper holds no runtime lock as it parks, so the collector can stop it there.
// The window is a few instructions wide, so it takes many collections to hit.
func TestCollectorStopsAGreenletThatIsAboutToSleep(t *testing.T) {
	green(t, func() {
		var stop atomic.Bool
		var alone exclusion
		var sleepers sync.WaitGroup
		for range 4 {
			sleepers.Go(func() {
				for !stop.Load() {
					time.Sleep(time.Nanosecond)
				}
				alone.check()
			})
		}
		monkey.Go(func() {
			for n, start := 0, time.Now(); n < 1500 && time.Since(start) < 3*time.Second; n++ {
				runtime.GC()
			}
			stop.Store(true)
		})
		sleepers.Wait()
		alone.verify(t)
	})
}

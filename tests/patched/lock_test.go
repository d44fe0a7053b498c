//go:build linux

package patched

import (
	"os"
	"os/signal"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/monkey"
)

// A lockPair is two ways to take one lock that exclude each other.
type lockPair struct{ held, wanted sync.Locker }

func lockPairs() map[string]lockPair {
	mu, rw := new(sync.Mutex), new(sync.RWMutex)
	return map[string]lockPair{
		"Mutex":               {mu, mu},
		"writer, then reader": {rw, rw.RLocker()},
		"reader, then writer": {rw.RLocker(), rw},
	}
}

// hold has a plain goroutine take l and keep it during fn.
func hold(l sync.Locker, fn func()) {
	taken := make(chan struct{})
	monkey.Go(func() {
		l.Lock()
		defer l.Unlock()
		close(taken)
		fn()
	})
	<-taken
}

func take(l sync.Locker) {
	l.Lock()
	defer l.Unlock()
}

func compute(d time.Duration) {
	for start := time.Now(); time.Since(start) < d; { //nolint:revive // that is the work
	}
}

// Libraries pad their structures to these sizes, and would no longer compile.
func TestLocksKeepTheirSizes(t *testing.T) {
	needPatch(t)
	equal(t, "Mutex", unsafe.Sizeof(sync.Mutex{}), 8)
	equal(t, "RWMutex", unsafe.Sizeof(sync.RWMutex{}), 24)
}

// A wait knows its lock by the address, which would change whenever a stack grew or shrank.
func TestLocksStayOffTheStack(t *testing.T) {
	needPatch(t)
	equal(t, "allocations", testing.AllocsPerRun(100, func() {
		var mu sync.Mutex
		mu.Lock()
		defer mu.Unlock()
	}), 1)
}

func TestLockOfARunningGoroutineDoesNotSwitch(t *testing.T) {
	green(t, func() {
		for name, pair := range lockPairs() {
			hold(pair.held, func() { compute(30 * moment) })
			equal(t, name+" switches", switches(func() { take(pair.wanted) }), false)
		}
	})
}

// Go waits on channels in these calls, but for goroutines of its own. The collector
// does so in whichever allocation starts its first cycle, or its first on more threads.
func TestLockOfAGoroutineThatWaitsForGoDoesNotSwitch(t *testing.T) {
	needPatch(t)
	if !testkit.InChild(t) { // the collector's workers stay for good
		return
	}
	signals := make(chan os.Signal, 1)
	run(t, func() {
		for call, fn := range map[string]func(){
			"the collector's start": func() {
				runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 16)
				runtime.GC()
			},
			"os/signal": func() {
				for start := time.Now(); time.Since(start) < 30*moment; {
					signal.Notify(signals, syscall.SIGUSR1)
					signal.Stop(signals)
				}
			},
		} {
			for name, pair := range lockPairs() {
				hold(pair.held, fn)
				equal(t, call+", "+name+": switches", switches(func() { take(pair.wanted) }), false)
			}
		}
	}, hub.WithStallThreshold(0))
}

func TestLockOfAGoroutineThatWaitsForTheHubSwitches(t *testing.T) {
	green(t, func() {
		for _, pair := range lockPairs() {
			waited := make(chan struct{})
			hold(pair.held, func() { <-waited })
			go close(waited)
			take(pair.wanted)
		}
	}, hub.WithStallThreshold(0))
}

func TestLockWhoseHolderHasEndedSwitchesAtOnce(t *testing.T) {
	green(t, func() {
		for _, pair := range lockPairs() {
			var holder sync.WaitGroup
			holder.Go(pair.held.Lock)
			holder.Wait()
			go pair.held.Unlock()
			take(pair.wanted)
		}
	}, hub.WithStallThreshold(500*moment), hub.WithStallHook(func(s hub.Stall) { t.Error(s) }))
}

// The greenlet is first in line, and its hub does not run it until the goroutine has had the lock.
func TestBusyHubKeepsNoOneFromAFreeLock(t *testing.T) {
	green(t, func() {
		mu, rw := new(sync.Mutex), new(sync.RWMutex)
		for _, pair := range []lockPair{{mu, mu}, {rw, rw.RLocker()}} {
			var greenlets sync.WaitGroup
			var served atomic.Bool
			pair.held.Lock()
			greenlets.Go(func() { take(pair.wanted) })
			for range 3 { // it loses, and starves
				time.Sleep(2 * moment)
				pair.held.Unlock()
				pair.held.Lock()
			}
			monkey.Go(func() { take(pair.held); served.Store(true) })
			testkit.AwaitBlocked(t, "sync.runtime_Semacquire", "created by github.com/greenhub/greenhub/internal/base/native.Go")
			pair.held.Unlock()
			for !served.Load() { //nolint:revive // the hub is busy
			}
			greenlets.Wait()
		}
	}, hub.WithStallThreshold(0))
}

func TestGreenletIsNotStarvedOfALock(t *testing.T) {
	green(t, func() {
		for _, start := range []func(func()){monkey.Go, func(fn func()) { go fn() }} {
			for _, pair := range lockPairs() {
				var done atomic.Bool
				ended := make(chan struct{})
				start(func() {
					defer close(ended)
					for !done.Load() {
						pair.held.Lock()
						time.Sleep(moment / 10)
						pair.held.Unlock()
					}
				})
				for range 10 {
					time.Sleep(moment / 10)
					take(pair.wanted)
				}
				done.Store(true)
				<-ended
			}
		}
	})
}

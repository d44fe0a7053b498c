//go:build linux && !basepatch

package patched

import (
	"context"
	cryptorand "crypto/rand"
	"fmt"
	"hash/maphash"
	"io"
	"iter"
	"maps"
	"math/rand/v2"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/timeshim"
)

// simulate runs body under a few seeds, in this process, so that goleak sees what it leaves.
func simulate(t *testing.T, body func()) {
	t.Helper()
	needPatch(t)
	if err := sim.Search(func() error { body(); return nil }, sim.WithSeeds(5), sim.WithDoubleRun()); err != nil {
		t.Fatal(err)
	}
}

// failure returns the error of a run that must fail.
func failure(t *testing.T, body func()) string {
	t.Helper()
	needPatch(t)
	return fmt.Sprint(sim.Run(1, func() error { body(); return nil }))
}

// on runs fn on a new host, and waits for it.
func on(name string, fn func()) {
	check(sim.NewHost(name, nil).Spawn(func() error { fn(); return nil }).Join())
}

func TestSimulatedTime(t *testing.T) {
	simulate(t, func() {
		equal(t, "start", time.Now().Format(time.RFC3339), "2000-01-01T00:00:00Z")
		ticker := time.NewTicker(time.Hour)
		defer ticker.Stop()
		for name, wait := range map[string]func(){
			"Sleep":  func() { time.Sleep(time.Hour) },
			"After":  func() { <-time.After(time.Hour) },
			"Ticker": func() { ticker.Reset(20 * time.Minute); <-ticker.C; <-ticker.C; <-ticker.C },
			"Reset":  func() { timer := time.NewTimer(0); time.Sleep(time.Minute); timer.Reset(59 * time.Minute); <-timer.C },
			"AfterFunc": func() {
				done := make(chan struct{})
				time.AfterFunc(time.Hour, func() { close(done) })
				<-done
			},
			"context": func() {
				ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
				defer cancel()
				matches(t, greenlet.WithContext(ctx, func() error { return timeshim.Sleep(2 * time.Hour) }), context.DeadlineExceeded)
			},
			"Offload": func() {
				must(hub.Offload(func(context.Context) (int, error) { time.Sleep(time.Hour); return 0, nil }))
			},
		} {
			start := time.Now()
			wait()
			equal(t, name, time.Since(start), time.Hour)
		}
		for deadline := time.Now().Add(time.Second); !time.Now().After(deadline); {
			time.Sleep(time.Until(deadline))
		}
	})
}

func TestSpinningLetsOthersRunAndTimePass(t *testing.T) {
	simulate(t, func() {
		ctx, cancel := context.WithCancel(context.Background())
		start := time.Now()
		go cancel()
		for ctx.Err() == nil {
		}
		equal(t, "time spent on the context", time.Since(start), time.Millisecond)
		for time.Since(start) < 3*time.Millisecond {
		}
		equal(t, "time spent on both", time.Since(start), 3*time.Millisecond)
	})
}

func TestShiftedClock(t *testing.T) {
	simulate(t, func() {
		start := time.Now()
		on("ahead", func() {
			sim.CurrentHost().ShiftClock(time.Hour)
			equal(t, "wall clock", time.Now().Round(0).Sub(start), time.Hour)
			equal(t, "monotonic clock", time.Since(start), 0)
			l := must(netshim.Listen("tcp", ":7")).(*netshim.TCPListener)
			check(l.SetDeadline(time.Now().Add(time.Second)))
			sim.CurrentHost().ShiftClock(-time.Minute)
			_, err := l.Accept()
			matches(t, err, os.ErrDeadlineExceeded)
			matches(t, greenlet.Timeout(time.Second, sleepLong), greenlet.ErrTimeout)
		})
		equal(t, "main's wall clock", time.Now().Round(0).Sub(start), 2*time.Second)
	})
}

func TestDeadlockIsReportedWithStacks(t *testing.T) {
	contains(t, failure(t, func() {
		time.NewTicker(time.Second) // which nobody reads
		var mu sync.Mutex
		mu.Lock()
		go take(&mu)
		<-make(chan int)
	}), hub.ErrDeadlock.Error(), "patched.take(", "[sync.Mutex.Lock", "[chan receive")
}

func TestGoroutinesPanicFailsTheRun(t *testing.T) {
	contains(t, failure(t, func() {
		go check(io.ErrNoProgress)
		time.Sleep(time.Second)
	}), io.ErrNoProgress.Error(), "patched.check(")
}

func TestWakeFromOutsideFailsTheRun(t *testing.T) {
	needPatch(t)
	asked, answer := make(chan struct{}), make(chan struct{})
	var answered atomic.Bool
	go func() { <-asked; close(answer); answered.Store(true) }()
	contains(t, failure(t, func() {
		go awaitOutside(answer)
		time.Sleep(time.Second)
		for close(asked); !answered.Load(); { //nolint:revive // the wake must come while the run lasts
		}
		time.Sleep(time.Second)
	}), "outside the simulation", "patched.awaitOutside(")
}

func awaitOutside(c chan struct{}) { <-c }

type pointerKey struct {
	p *int
	i any
}

// sources each draw on one kind of chance.
var sources = map[string]func() any{
	"schedule": func() any {
		order := make(chan int, 8)
		for i := range 8 {
			go func() { order <- i }()
		}
		return [...]int{<-order, <-order, <-order, <-order, <-order, <-order, <-order, <-order}
	},
	"select": func() any {
		closed, choices := make(chan int), ""
		for close(closed); len(choices) < 30; {
			select {
			case <-closed:
				choices += "a"
			case <-closed:
				choices += "b"
			}
		}
		return choices
	},
	"map of strings":  mapOrder(strconv.Itoa),
	"map of floats":   mapOrder(func(i int) float64 { return float64(i) }),
	"map of pointers": mapOrder(func(i int) *int { runtime.GC(); return &i }),
	"map of structs":  mapOrder(func(i int) pointerKey { return pointerKey{nil, make(chan int, i)} }),
	"sync.Map": func() any {
		var m sync.Map
		var order []any
		for i := range 12 {
			m.Store(new(int), i)
		}
		for _, i := range m.Range {
			order = append(order, i)
		}
		return order
	},
	"math/rand":   func() any { return rand.Uint64() },
	"crypto/rand": func() any { return cryptorand.Text() },
	"maphash":     func() any { return maphash.String(maphash.MakeSeed(), "") },
	"CreateTemp":  func() any { return must(os.CreateTemp("", "")).Name() },
}

func mapOrder[K comparable](key func(int) K) func() any {
	return func() any {
		m := map[K]int{}
		for i := range 12 {
			m[key(i)] = i
		}
		return slices.Collect(maps.Values(m))
	}
}

func TestTheSeedDecidesEveryChance(t *testing.T) {
	needPatch(t)
	for name, source := range sources {
		draw := func(seed uint64) (drawn string) {
			check(sim.Run(seed, func() error { drawn = fmt.Sprint(source()); return nil }))
			return drawn
		}
		equal(t, name+" repeats", draw(1), draw(1))
		equal(t, name+" differs by seed", draw(1) != draw(2), true)
	}
}

func TestMapMayChangeWhileItIsWalked(t *testing.T) {
	simulate(t, func() {
		m, visited := map[int]int{}, 0
		for i := range 100 {
			m[i] = i
		}
		for key, value := range m {
			equal(t, "value", value, key)
			delete(m, key^1)
			visited++
		}
		equal(t, "visited", visited, 50)
	})
}

func TestCryptoRandIsRealOutsideASimulation(t *testing.T) {
	needPatch(t)
	seen := map[string]bool{}
	for range 2 {
		seen[cryptorand.Text()] = true
		asked, done := make(chan struct{}), new(atomic.Bool)
		var beside string
		go func() { <-asked; beside = cryptorand.Text(); done.Store(true) }()
		check(sim.Run(1, func() error {
			seen[cryptorand.Text()] = true
			for close(asked); !done.Load(); { //nolint:revive // a wait would be a deadlock
			}
			return nil
		}))
		seen[beside], seen[cryptorand.Text()] = true, true
	}
	equal(t, "distinct, of which one is the seed's", len(seen), 7)
}

func TestPoolsAndFinalizersIgnoreTheCollector(t *testing.T) {
	var pool sync.Pool
	simulate(t, func() {
		equal(t, "left by an earlier run", pool.Get(), nil)
		pool.Put(new(int))
		pool.Put(t)
		runtime.SetFinalizer(new([64]byte), func(*[64]byte) { t.Error("a finalizer ran") })
		runtime.AddCleanup(new([64]byte), func(int) { t.Error("a cleanup ran") }, 0)
		runtime.GC()
		runtime.GC()
		equal(t, "kept", pool.Get(), any(t))
	})
}

// TestMain's goleak shows that each goroutine is gone, too.
func TestCrashedGoroutinesRunNoMoreAndSwallowNothing(t *testing.T) {
	simulate(t, func() {
		var group sync.WaitGroup
		var mu sync.Mutex
		var rw sync.RWMutex
		jobs, cond := make(chan int), sync.NewCond(new(sync.Mutex))
		ctx, cancel := context.WithCancel(context.Background())
		group.Add(1)
		mu.Lock()
		rw.Lock()
		zombie := func() { t.Error("code ran after the crash") }
		db := sim.NewHost("db", func() error {
			defer zombie()
			for _, wait := range []func(){
				func() { <-jobs },
				func() {
					select {
					case <-jobs:
					case <-time.After(time.Minute):
					}
				},
				func() { time.Sleep(time.Minute) },
				func() { cond.L.Lock(); cond.Wait() },
				func() { _, _ = must(net.Listen("tcp", ":0")).Accept() },
				func() { _ = greenlet.Shield(sleepLong) },
				group.Wait, group.Wait, group.Wait, mu.Lock, rw.RLock,
			} {
				go func() { defer zombie(); wait() }()
			}
			time.AfterFunc(time.Minute, zombie)
			context.AfterFunc(ctx, zombie)
			time.Sleep(time.Second)
			go zombie()
			sim.CurrentHost().Crash()
			return nil
		})
		time.Sleep(time.Second / 2)
		var survivors sync.WaitGroup
		for _, wait := range []func(){func() { <-jobs }, group.Wait, mu.Lock, rw.RLock} {
			survivors.Go(wait)
		}
		time.Sleep(time.Second)
		equal(t, "up", db.Up(), false)
		jobs <- 1
		group.Done()
		mu.Unlock()
		rw.Unlock()
		cond.Broadcast()
		cancel()
		survivors.Wait()
		time.Sleep(2 * time.Hour)
	})
}

func TestRunEndsWhateverIsLeft(t *testing.T) {
	simulate(t, func() {
		sim.NewHost("stuck", func() error { select {} })
		sim.NewHost("busy", func() error {
			for range time.Tick(time.Second) {
				go time.Sleep(time.Hour)
			}
			return nil
		})
		time.Sleep(time.Minute)
	})
}

func TestRunEndsItsIterators(t *testing.T) {
	count := func(yield func(int) bool) {
		defer t.Error("an ended iterator ran a defer")
		for i := 0; yield(i); i++ {
			time.Sleep(time.Hour)
		}
	}
	var kept func() (int, bool)
	simulate(t, func() {
		for pulls := range 3 { // it is left before its start, at a yield, and in a wait
			sim.NewHost(fmt.Sprint("host", pulls), func() error {
				kept, _ = iter.Pull(count)
				for range pulls {
					kept()
				}
				return nil
			})
			time.Sleep(time.Second)
		}
		kept, _ = iter.Pull(count)
	})
	defer func() { contains(t, fmt.Sprint(recover()), "ended with its simulation") }()
	kept()
}

func TestRunLeavesOthersIterators(t *testing.T) {
	needPatch(t)
	resting, stop := iter.Pull(slices.Values([]int{1, 2}))
	defer stop()
	stuck, _ := iter.Pull(func(func(int) bool) { select {} })
	check(sim.Run(1, func() error {
		resting()
		go stuck()
		time.Sleep(time.Second)
		return nil
	}))
	second, _ := resting()
	equal(t, "the item after the run", second, 2)
}

func TestCleanupsAreSimulated(t *testing.T) {
	needPatch(t)
	path := filepath.Join(t.TempDir(), "file")
	check(os.WriteFile(path, nil, 0o600))
	var order []string
	check(sim.Run(1, func() error {
		var group sync.WaitGroup
		group.Go(func() { <-t.Context().Done() })
		t.Cleanup(group.Wait)
		t.Cleanup(httptest.NewServer(nil).Close)
		cleanUp := func() { check(os.Remove(path)); order = append(order, sim.CurrentHost().Name()) }
		t.Cleanup(cleanUp)
		on("db", func() { t.Cleanup(cleanUp) })
		sim.NewHost("crashed", func() error { t.Cleanup(cleanUp); sim.CurrentHost().Crash(); return nil })
		t.Run("subtest", func(t *testing.T) {
			t.Parallel()
			t.Cleanup(func() { order = append(order, "subtest") })
			time.Sleep(time.Second)
		})
		return nil
	}))
	equal(t, "clean-ups", fmt.Sprint(order), "[subtest db main]")
	_, err := os.Stat(path)
	matches(t, err, nil)
}

func TestStepLimitShowsWhatATickerHides(t *testing.T) {
	needPatch(t)
	contains(t, fmt.Sprint(sim.Search(func() error {
		go func() {
			for range time.Tick(time.Second) { //nolint:revive // it only keeps time passing
			}
		}()
		awaitOutside(nil)
		return nil
	}, sim.WithStepLimit(100))), sim.ErrStepLimit.Error(), "patched.awaitOutside(", `"from patched.TestStepLimit`)
}

func TestCrashLeavesTheOtherWaitersOfALockInOrder(t *testing.T) {
	simulate(t, func() {
		var mu sync.Mutex
		var served []int
		var survivors sync.WaitGroup
		db := sim.NewHost("db", nil)
		mu.Lock()
		for i := range 5 {
			survivors.Go(func() {
				mu.Lock()
				defer mu.Unlock()
				served = append(served, i)
			})
			time.Sleep(time.Second)
			db.Spawn(func() error { mu.Lock(); return nil })
			time.Sleep(time.Second)
		}
		db.Crash()
		time.Sleep(time.Second)
		mu.Unlock()
		survivors.Wait()
		equal(t, "the order", fmt.Sprint(served), "[0 1 2 3 4]")
	})
}

//go:build linux

package patched

import (
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

// spinUntil keeps the caller running.
func spinUntil(flag *atomic.Bool) {
	for !flag.Load() { //nolint:revive // that is the work
	}
}

// The holder lets go only once the monitor has reported the wait, which is after over a second.
func TestWaitForARunningHolderNeverSwitchesAndNamesIt(t *testing.T) {
	for name, pair := range lockPairs() {
		t.Run(name, func(t *testing.T) {
			var reported atomic.Bool
			var stall hub.Stall
			green(t, func() {
				hold(pair.held, func() { spinUntil(&reported) })
				equal(t, "switches", switches(func() { take(pair.wanted) }), false)
			}, hub.WithStallThreshold(time.Second), hub.WithStallHook(func(s hub.Stall) {
				stall = s
				reported.Store(true)
			}))
			if !strings.HasPrefix(stall.Holder, "goroutine ") || !strings.Contains(stall.String(), "held by "+stall.Holder) {
				t.Errorf("the holder is %q, in: %v", stall.Holder, stall)
			}
			equal(t, "the holder's line is given", strings.Contains(stall.Holder, "holder_test.go:"), true)
		})
	}
}

func TestAnyNumberOfReadLocksIsTracked(t *testing.T) {
	green(t, func() {
		shards := make([]sync.RWMutex, 10_000)
		for _, wanted := range []int{0, 4, len(shards) - 1} {
			var holder sync.WaitGroup
			var held atomic.Bool
			holder.Add(1)
			monkey.Go(func() {
				defer holder.Done()
				for i := range shards {
					shards[i].RLock()
					defer shards[i].RUnlock()
				}
				time.Sleep(moment) // a holder that has parked may be running again
				held.Store(true)
				compute(30 * moment)
			})
			spinUntil(&held)
			equal(t, fmt.Sprint("shard ", wanted, " switches"), switches(func() { take(&shards[wanted]) }), false)
			holder.Wait()
		}
	}, hub.WithStallThreshold(0))
}

// chain has goroutines each hold a lock and want the next, and returns the first lock. The last runs end.
func chain(length int, end func()) sync.Locker {
	for link := range length - 1 {
		next := lockPairs()["reader, then writer"]
		if link%2 == 0 {
			next = lockPairs()["Mutex"]
		}
		hold(next.held, end)
		end = func() { take(next.wanted) }
	}
	first := new(sync.Mutex)
	hold(first, end)
	return first
}

func TestHolderThatWaitsForALockIsAsThatLocksHolder(t *testing.T) {
	green(t, func() {
		var ready atomic.Bool
		first := chain(100, func() {
			spinUntil(&ready)
			compute(50 * moment)
		})
		ready.Store(true)
		equal(t, "switches behind a running holder", switches(func() { take(first) }), false)

		parked := make(chan struct{})
		first = chain(100, func() { <-parked })
		go close(parked)
		take(first)
	}, hub.WithStallThreshold(0))
}

// pull runs body as an iterator, once that has yielded and been resumed.
func pull(body func()) {
	next, stop := iter.Pull(func(yield func(int) bool) {
		yield(0)
		body()
	})
	defer stop()
	next()
	next()
}

func TestHolderIsAsTheIteratorThatItPulls(t *testing.T) {
	green(t, func() {
		for name, pair := range lockPairs() {
			var begun atomic.Bool
			work := func() {
				begun.Store(true)
				for start := time.Now(); time.Since(start) < 30*moment; {
					pull(func() {}) // no moment of a switch counts as parked either
				}
			}
			hold(pair.held, func() { pull(func() { pull(work) }) })
			spinUntil(&begun)
			equal(t, name+" switches", switches(func() { take(pair.wanted) }), false)
		}
	}, hub.WithStallThreshold(0))
}

// blockingWaits each begin a wait in which a goroutine has no park of Go's to show, and
// return how to end it.
var blockingWaits = map[string]func() (wait, end func()){
	"a command": func() (wait, end func()) {
		cat := exec.Command("cat")
		input := must(cat.StdinPipe())
		check(cat.Start())
		return func() { check(cat.Wait()) }, func() { check(input.Close()) }
	},
	"a blocking pipe": func() (wait, end func()) {
		r, w, err := os.Pipe()
		check(err)
		r.Fd() // which makes it blocking
		return func() {
			must(io.ReadAll(r))
			check(r.Close())
		}, func() { check(w.Close()) }
	},
	"a shim": func() (wait, end func()) {
		var event syncshim.Event
		return func() { check(event.Wait()) }, event.Set
	},
	"an iterator": func() (wait, end func()) {
		done := make(chan struct{})
		return func() {
			next, stop := iter.Pull(func(func(int) bool) { <-done })
			defer stop()
			next()
		}, func() { close(done) }
	},
}

// Each holder waits for a greenlet that can run only if the wait for the lock switches.
func TestHolderThatHasGivenUpTheBatonCountsAsParked(t *testing.T) {
	places := map[string]func(fn func()){
		"this hub":    func(fn func()) { go fn() },
		"a goroutine": monkey.Go,
		"another hub": func(fn func()) {
			monkey.Go(func() { run(t, fn, hub.WithStallThreshold(0)) })
		},
	}
	green(t, func() {
		for _, start := range places {
			for _, begin := range blockingWaits {
				for _, pair := range lockPairs() {
					wait, end := begin()
					taken := make(chan struct{})
					start(func() {
						pair.held.Lock()
						defer pair.held.Unlock()
						close(taken)
						wait()
					})
					<-taken
					go end()
					take(pair.wanted)
				}
			}
		}
	}, hub.WithStallThreshold(0))
}

// Close waits for the calls that are using the descriptor.
func TestHolderThatClosesASocketCountsAsParked(t *testing.T) {
	green(t, func() {
		for _, pair := range lockPairs() {
			conn, _ := connected(t)
			inUse, done := make(chan struct{}), make(chan struct{})
			go func() {
				check(must(conn.(*net.TCPConn).SyscallConn()).Control(func(uintptr) {
					close(inUse)
					<-done
				}))
			}()
			<-inUse
			hold(pair.held, func() { check(conn.Close()) })
			go close(done)
			take(pair.wanted)
		}
	}, hub.WithStallThreshold(0))
}

func TestHolderThatWaitsInABubbleCountsAsParked(t *testing.T) {
	needPatch(t)
	for _, pair := range lockPairs() {
		taken, done := make(chan struct{}), make(chan struct{})
		var other sync.WaitGroup
		other.Go(func() {
			<-taken
			run(t, func() {
				go close(done)
				take(pair.wanted)
			}, hub.WithStallThreshold(0))
		})
		synctest.Test(t, func(*testing.T) {
			var inBubble sync.WaitGroup
			pair.held.Lock()
			defer pair.held.Unlock()
			inBubble.Go(func() { <-done })
			close(taken)
			inBubble.Wait()
		})
		other.Wait()
	}
}

func TestLockThatACallbackLeftCountsAsParked(t *testing.T) {
	needPatch(t)
	for _, pair := range lockPairs() {
		taken, done := make(chan struct{}), make(chan struct{})
		var other sync.WaitGroup
		other.Go(func() {
			run(t, func() {
				check(hub.Current().Post(func() { pair.held.Lock(); close(taken) }))
				<-done
			})
		})
		<-taken
		run(t, func() {
			go pair.held.Unlock()
			take(pair.wanted)
		})
		close(done)
		other.Wait()
	}
}

// Go gives the next goroutine the record of the last that ended.
func TestSuccessorOfAnEndedHolderIsNotTakenForIt(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	green(t, func() {
		for _, pair := range lockPairs() {
			var holder sync.WaitGroup
			holder.Go(pair.held.Lock)
			holder.Wait()
			var taken atomic.Bool
			monkey.Go(func() { spinUntil(&taken) })
			go pair.held.Unlock()
			take(pair.wanted)
			taken.Store(true)
		}
	}, hub.WithStallThreshold(0))
}

// The read lock is released before or after its taker has waited, and is not counted afterwards.
func TestReadLockReleasedByAnotherGoroutine(t *testing.T) {
	green(t, func() {
		var rw sync.RWMutex
		for _, takerWaits := range []bool{false, true} {
			var released atomic.Bool
			rw.RLock()
			if takerWaits {
				time.Sleep(moment)
			}
			monkey.Go(func() {
				rw.RUnlock()
				released.Store(true)
			})
			spinUntil(&released)

			hold(rw.RLocker(), func() { compute(30 * moment) })
			equal(t, "switches for a running reader", switches(func() { take(&rw) }), false)
			parked := make(chan struct{})
			hold(rw.RLocker(), func() { <-parked })
			go close(parked)
			take(&rw)
		}
	}, hub.WithStallThreshold(0))
}

func TestReadLocksThatAreNeverReleasedAreForgotten(t *testing.T) {
	needPatch(t)
	const locks = 200_000
	kept := make([]sync.RWMutex, locks) // so that no address comes twice
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	for i := 0; i < locks; i += 10 {
		var reader sync.WaitGroup
		reader.Go(func() {
			for j := range 10 {
				kept[i+j].RLock()
			}
		})
		reader.Wait()
	}
	if grown := heap() - before; grown > 2*locks {
		t.Errorf("the heap grew by %d bytes for %d locks", grown, locks)
	}
	run(t, func() { // a reader that has been forgotten still counts as parked
		go kept[0].RUnlock()
		take(&kept[0])
	})
}

// Greenlets of two hubs and plain goroutines nest locks at random. The inner locks are never
// held across a wait, so no wait for one of those may switch.
func TestNestedLocksLoseNoUpdate(t *testing.T) {
	needPatch(t)
	const workers, rounds = 4, 1500
	var outer, inner [3]sync.RWMutex
	var written [3]exclusion
	nest := func(random *rand.Rand, locks *[3]sync.RWMutex, innermost func()) {
		for i := range locks {
			switch random.IntN(3) {
			case 0:
				locks[i].Lock()
				defer locks[i].Unlock()
				if locks == &inner {
					written[i].check()
				}
			case 1:
				locks[i].RLock()
				defer locks[i].RUnlock()
			}
		}
		innermost()
	}
	work := func(seed uint64, balance *int) {
		random := rand.New(rand.NewPCG(seed, 0))
		for range rounds {
			nest(random, &outer, func() {
				runtime.Gosched()
				before := *balance
				nest(random, &inner, func() {})
				*balance = before + 1
			})
			if random.IntN(2) == 0 {
				check(timeshim.Sleep(0))
			}
			nest(random, &inner, func() {})
		}
	}
	var all sync.WaitGroup
	for place := range uint64(2) {
		all.Go(func() { work(100+place, new(int)) })
		all.Go(func() {
			run(t, func() {
				var group sync.WaitGroup
				balance := 0
				for worker := range uint64(workers) {
					group.Go(func() { work(place*workers+worker, &balance) })
				}
				group.Wait()
				equal(t, "balance", balance, workers*rounds)
			}, hub.WithStallThreshold(0))
		})
	}
	all.Wait()
	for i := range written {
		written[i].verify(t)
	}
}

func BenchmarkFreeLock(b *testing.B) {
	for _, waiters := range []int{0, 1000, 100_000} {
		b.Run(fmt.Sprint("waiters=", waiters), func(b *testing.B) {
			if !monkey.Patched() {
				b.Skip("needs a patched build")
			}
			check(hub.Run(func() error {
				var group sync.WaitGroup
				defer group.Wait()
				wanted, free := make([]sync.Mutex, waiters), make([]sync.Mutex, 4096)
				for i := range wanted {
					wanted[i].Lock()
					defer wanted[i].Unlock()
					group.Go(func() { take(&wanted[i]) })
				}
				runtime.Gosched()
				runtime.GC()
				for i := 0; b.Loop(); i++ {
					take(&free[i%len(free)])
				}
				return nil
			}, hub.WithStallThreshold(0)))
		})
	}
}

//go:build linux && !basepatch

package patched

import (
	"io"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/greenhub/greenhub/sim"
)

func TestACrashReleasesTheLocksOfItsLife(t *testing.T) {
	for name, take := range map[string]func(*sync.Mutex, *sync.RWMutex){
		"Lock":        func(mu *sync.Mutex, rw *sync.RWMutex) { mu.Lock(); rw.Lock(); select {} },
		"TryLock":     func(mu *sync.Mutex, rw *sync.RWMutex) { mu.TryLock(); rw.TryLock(); select {} },
		"RLock":       func(_ *sync.Mutex, rw *sync.RWMutex) { rw.RLock(); rw.RLock(); rw.TryRLock(); select {} },
		"an upgrade":  func(_ *sync.Mutex, rw *sync.RWMutex) { rw.RLock(); go rw.Lock(); select {} },
		"handed on":   func(mu *sync.Mutex, rw *sync.RWMutex) { go mu.Lock(); go rw.RLock() },
		"handed back": func(mu *sync.Mutex, rw *sync.RWMutex) { mu.Lock(); rw.RLock(); go mu.Unlock(); go rw.RUnlock() },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func() {
				var mu sync.Mutex
				var rw sync.RWMutex
				time.AfterFunc(time.Hour, booted("h", func() { take(&mu, &rw) }).Crash)
				mu.Lock()
				rw.Lock()
				equal(t, "a reader may join the writer", rw.TryRLock(), false)
				rw.Unlock()
				equal(t, "a reader may follow", rw.TryRLock(), true)
			})
		})
	}
}

func TestACrashLeavesOthersLocksHeld(t *testing.T) {
	simulate(t, func() {
		var given, wanted sync.Mutex
		var rw sync.RWMutex
		wanted.Lock()
		rw.RLock()
		h := booted("h", func() {
			given.Lock()
			rw.RLock()
			go wanted.Lock()
			rw.Lock() // it waits for the readers, and shuts new ones out
		})
		given.Unlock()
		given.Lock()
		h.Crash()
		equal(t, "free", [...]bool{given.TryLock(), wanted.TryLock(), rw.TryLock(), rw.TryRLock()}, [...]bool{false, false, false, true})
		rw.RUnlock()
		rw.RUnlock()
		rw.Lock()
	})
}

func TestAOnceThatACrashInterruptsRunsAgain(t *testing.T) {
	simulate(t, func() {
		calls := 0
		value := sync.OnceValue(func() int { calls++; time.Sleep(time.Hour); return calls })
		time.AfterFunc(time.Minute, booted("h", func() { value() }).Crash)
		equal(t, "value", value(), 2)
	})
}

func TestACrashReleasesASharedFile(t *testing.T) {
	simulate(t, func() {
		r, w, err := os.Pipe()
		check(err)
		booted("reader", func() { must(r.Read(make([]byte, 1))) }).Crash()
		booted("writer", func() { must(w.Write(make([]byte, 1<<20))) }).Crash()
		go func() {
			must(w.WriteString("end"))
			check(w.Close())
		}()
		equal(t, "bytes", len(must(io.ReadAll(r))), 64<<10+3)
	})
}

func TestAHostsLocksDoNotOutliveTheRun(t *testing.T) {
	var global sync.Mutex
	simulate(t, func() { booted("h", global.Lock) })
	equal(t, "free", global.TryLock(), true)
}

// Under -race this also shows that the next holder is ordered after the dead one.
func TestACrashAtAnyPointLeavesLocksUsable(t *testing.T) {
	needPatch(t)
	check(sim.Search(func() error {
		var mu sync.Mutex
		var rw sync.RWMutex
		var plain, shared int
		work := func() {
			mu.Lock()
			plain++
			rw.RLock()
			plain += shared
			rw.RUnlock()
			mu.Unlock()
			rw.Lock()
			shared++
			if mu.TryLock() {
				mu.Unlock()
			}
			rw.Unlock()
		}
		var others sync.WaitGroup
		h := sim.NewHost("h", func() error {
			go work()
			work()
			os.Exit(0)
			return nil
		})
		for range 3 {
			others.Go(work)
			work()
			h.Restart()
		}
		others.Wait()
		return nil
	}, sim.WithPreemption(), sim.WithSeeds(100)))
}

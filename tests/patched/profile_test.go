//go:build linux

package patched

import (
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/greenhub/greenhub/internal/testkit"
)

// profiled returns, for the stacks of a profile that pass through caller, the cycles
// by first frame.
func profiled(profile func([]runtime.BlockProfileRecord) (int, bool), caller string) map[string]int64 {
	records := make([]runtime.BlockProfileRecord, 10_000)
	n, _ := profile(records)
	cycles := map[string]int64{}
	for _, record := range records[:n] {
		frames := runtime.CallersFrames(record.Stack())
		first, more := frames.Next()
		for more {
			var frame runtime.Frame
			frame, more = frames.Next()
			if strings.HasSuffix(frame.Function, caller) {
				cycles[first.Function] += record.Cycles
			}
		}
	}
	return cycles
}

// contend has one goroutine wait for another's lock, until the first is sure to be parked.
func contend(pair lockPair) {
	var waiter sync.WaitGroup
	pair.held.Lock()
	waiter.Go(func() { take(pair.wanted) })
	stacks := make([]byte, 1<<20)
	for !strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "Lock]:") {
		time.Sleep(moment)
	}
	pair.held.Unlock()
	waiter.Wait()
}

// Each stack begins where it does without the patch.
func TestProfilesShowContendedLocks(t *testing.T) {
	needPatch(t)
	if !testkit.InChild(t) { // profiles cannot be emptied
		return
	}
	runtime.SetBlockProfileRate(1)
	runtime.SetMutexProfileFraction(1)
	for place, in := range map[string]func(func()){
		"goroutines": func(fn func()) { fn() },
		"greenlets":  func(fn func()) { run(t, fn) },
	} {
		for name, want := range map[string]struct{ block, mutex string }{
			"Mutex":               {"sync.(*Mutex).Lock", "sync.(*Mutex).Unlock"},
			"reader, then writer": {"sync.(*RWMutex).Lock", "sync.(*RWMutex).RUnlock"},
			"writer, then reader": {"sync.(*RWMutex).RLock", "sync.(*RWMutex).Unlock"},
		} {
			if place == "greenlets" && name == "writer, then reader" {
				want.mutex = "sync.(*Mutex).Unlock" // as for a second writer's wait
			}
			blocked, caused := profiled(runtime.BlockProfile, ".take"), profiled(runtime.MutexProfile, ".contend")
			in(func() { contend(lockPairs()[name]) })
			if now := profiled(runtime.BlockProfile, ".take"); now[want.block] <= blocked[want.block] {
				t.Errorf("%s, %s: the block profile has nothing new at %s: %v", place, name, want.block, now)
			}
			if now := profiled(runtime.MutexProfile, ".contend"); now[want.mutex] <= caused[want.mutex] {
				t.Errorf("%s, %s: the mutex profile has nothing new at %s: %v", place, name, want.mutex, now)
			}
		}
	}
}

// stuckOnOwnLock takes a lock that nobody else can reach, and then waits for it.
func stuckOnOwnLock(kind string) {
	owner := new(struct {
		mu      sync.Mutex
		rw      sync.RWMutex
		pointer *int // keeps it from sharing a block with other small objects
	})
	pair := map[string]lockPair{
		"Mutex":               {&owner.mu, &owner.mu},
		"writer, then reader": {&owner.rw, owner.rw.RLocker()},
		"reader, then writer": {owner.rw.RLocker(), &owner.rw},
	}[kind]
	pair.held.Lock()
	pair.wanted.Lock()
}

func TestLeakProfileFindsWaitsForLocks(t *testing.T) {
	needPatch(t)
	leaks := pprof.Lookup("goroutineleak")
	if leaks == nil {
		t.Skip("needs Go 1.27, or GOEXPERIMENT=goroutineleakprofile")
	}
	if !testkit.InChild(t) { // the goroutines stay for good
		return
	}
	var reachable sync.Mutex
	reachable.Lock()
	defer reachable.Unlock()
	go take(&reachable)
	for kind := range lockPairs() {
		go stuckOnOwnLock(kind)
	}
	var text strings.Builder
	for strings.Count(text.String(), "(leaked)") < len(lockPairs()) {
		text.Reset()
		check(leaks.WriteTo(&text, 2))
	}
	equal(t, "leaks in:\n"+text.String(), strings.Count(text.String(), "(leaked)"), len(lockPairs()))
}

package simulated

import (
	"runtime"
	"testing"

	"go.uber.org/goleak"

	"github.com/greenhub/greenhub/sim"
)

// Search runs a scenario's seeds one after another in this process, and checks that
// they leave nothing behind.
func Search(t *testing.T, scenario func() error) {
	t.Helper()
	defer goleak.VerifyNone(t)
	heapAfter := func(opts ...sim.Option) int64 {
		if err := sim.Search(scenario, opts...); err != nil {
			t.Fatal(err)
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // for what pools and finalizers held
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const (
		warmUp  = 3
		seeds   = 20
		allowed = 1 << 20 // bytes; a single run's memory is more than that
	)
	before := heapAfter(sim.WithSeeds(warmUp))
	growth := heapAfter(sim.WithFirstSeed(warmUp+1), sim.WithSeeds(seeds)) - before
	t.Logf("%d seeds left %d bytes", seeds, growth)
	if growth > allowed {
		t.Errorf("want at most %d", allowed)
	}
}

package shrink

import (
	"maps"
	"runtime"
	"testing"
)

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestBurstIsGivenBackAndSurvivorsStay(t *testing.T) {
	const burst = 100_000
	var m Map[int, int]
	before := liveBytes()
	for key := range burst {
		m.Set(key, -key)
	}
	full := liveBytes() - before
	for key := 1; key < burst-1; key++ {
		if !m.Delete(key) || m.Delete(key) {
			t.Fatalf("Delete(%d) did not succeed exactly once", key)
		}
	}
	if kept := liveBytes() - before; kept > full/20 {
		t.Errorf("%d of %d bytes are kept", kept, full)
	}
	if got, want := maps.Collect(m.All), (map[int]int{0: 0, burst - 1: 1 - burst}); !maps.Equal(got, want) {
		t.Errorf("left with %v, want %v", got, want)
	}
}

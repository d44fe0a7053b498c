//go:build patched

package consensus

import (
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/sim"
)

// BenchmarkRaft runs one seed after another, untraced. With -cpu=1, the target is
// 1,000 virtual seconds for each second of CPU.
func BenchmarkRaft(b *testing.B) {
	var virtual time.Duration
	before := cpuTime(b)
	for seed := uint64(1); b.Loop(); seed++ {
		err := sim.Run(seed, func() error {
			defer func(start time.Time) { virtual += time.Since(start) }(time.Now())
			return scenario()
		})
		if err != nil {
			b.Fatalf("seed %d: %v", seed, err)
		}
	}
	b.ReportMetric(virtual.Seconds()/(cpuTime(b)-before).Seconds(), "virtual-s/cpu-s")
	b.ReportMetric(virtual.Seconds()/float64(b.N), "virtual-s/op")
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

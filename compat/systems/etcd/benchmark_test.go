//go:build linux

package etcd

import (
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/sim"
)

// BenchmarkCluster reports how much virtual time a second of CPU buys, from the first boot to the check.
func BenchmarkCluster(b *testing.B) {
	var virtual time.Duration
	timed := func() error {
		start := time.Now()
		defer func() { virtual += time.Since(start) }()
		return scenario{duration: *duration}.run()
	}
	before := cpuTime(b)
	for seed := *from; b.Loop(); seed++ {
		err := sim.Search(timed, sim.WithFirstSeed(seed), sim.WithSeeds(1), sim.WithDisk(sim.Ext4Disk), sim.WithStepLimit(stepLimit))
		if err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(virtual.Seconds()/(cpuTime(b)-before).Seconds(), "virtual-s/cpu-s")
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

package main

import (
	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/report"
)

const (
	channel   = "channel-baton"
	coroutine = "coroutine-baton"
)

func smallEcho(conns int) string { return echo{conns: conns, size: small}.name() }

// targets lists what greenhub aims for, in every placement.
func targets() []report.Target {
	const cpu, goroutines = report.CPUPerOp, contender.Baseline
	var all []report.Target
	aimIn := func(place, workload, who string, unit report.Unit, against string, limit float64) {
		all = append(all, report.Target{Case: workload + "/" + place, Contender: who, Unit: unit, Against: against, Limit: limit})
	}
	aim := func(workload, who string, unit report.Unit, against string, limit float64) {
		aimIn("pinned", workload, who, unit, against, limit)
		aimIn("unpinned", workload, who, unit, against, limit)
	}

	aim(smallEcho(100), coroutine, cpu, goroutines, 0.80)
	aim(smallEcho(100), coroutine, cpu, "gnet", 0.90)
	aim(smallEcho(100), coroutine, cpu, "bare-epoll", 1.15)
	aim(smallEcho(100), coroutine, cpu, "gevent", 0.50)
	aim(smallEcho(1000), coroutine, cpu, goroutines, 0.85)
	aim(smallEcho(10_000), coroutine, cpu, goroutines, 0.85)
	aimIn("pinned", smallEcho(100), channel, cpu, goroutines, 0.90)
	aimIn("unpinned", smallEcho(100), channel, cpu, goroutines, 1.00)
	aim("switch", coroutine, cpu, goroutines, 0.7)
	aim("switch", channel, cpu, goroutines, 1.2)
	for _, baton := range []string{coroutine, channel} {
		aim("latency/conns=100", baton, report.P99, goroutines, 1.00)
		aim("spawn", baton, cpu, goroutines, 1.5)
		aim("idle/conns=10000", baton, report.BytesPerOp, goroutines, 1.15)
		aim("idle/conns=10000", baton+"-pooled", report.BytesPerOp, goroutines, 0.75)
		for _, stage := range []string{"switch", "timer", "spawn"} {
			aim("crowd", baton, growthOf(stage), "", 1.5)
		}
	}
	for _, workload := range []string{"switch", "buffered", "spawn", "mutex", smallEcho(100)} {
		aim("patchcost/"+workload, bystander, cpu, goroutines, 1.03)
	}
	aim("patchcost/build", "greenhub", addedSeconds, "", 0.3)
	return all
}

package main

import (
	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/report"
)

const (
	channel   = "channel-baton"
	batched   = "channel-batched"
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

	for _, workload := range []string{webGet.name(), wrk{}.name(), webJSON.name(), webTLS.name()} {
		aim(workload, channel, cpu, goroutines, 0.75)
		aim(workload, coroutine, cpu, goroutines, 0.70)
		aim(workload, "patched-shim", cpu, goroutines, 0.70)
		aim(workload, "patched-net", cpu, goroutines, 1.00)
	}
	for _, who := range []string{channel, "patched-shim"} {
		aim(webGrowth{}.name(), who, growth, goroutines, 1.00)
		aim(webLatency.name(), who, report.P99, goroutines, 1.00)
		aim(idlePlain.name(), who, report.BytesPerOp, "", 2048)
	}
	aim(shop{}.name(), oneHub, cpu, goroutines, 0.85)
	aim(shop{}.name(), everyCore, cpu, goroutines, 0.85)
	aim(smallEcho(100), channel, cpu, goroutines, 0.90)
	aimIn("unpinned", smallEcho(1000), channel, cpu, goroutines, 0.95)
	aimIn("unpinned", smallEcho(10_000), channel, cpu, goroutines, 0.95)
	aimIn("unpinned", smallEcho(100), coroutine, cpu, goroutines, 0.75)
	aimIn("pinned", smallEcho(100), coroutine, cpu, goroutines, 0.85)
	aim(smallEcho(100), coroutine, cpu, "gnet", 1.00)
	aim(smallEcho(100), "patched-net", cpu, goroutines, 0.90)
	aim("spawn", channel, cpu, goroutines, 1.3)
	aim("queue", channel, cpu, goroutines, 1.6)
	aim("switch", "patched", cpu, goroutines, 1.0)
	for _, baton := range []string{channel, coroutine} {
		aimIn("unpinned", smallEcho(1), baton, cpu, goroutines, 0.70)
		aim(echoLatency.name(), baton, report.P99, goroutines, 1.00)
		aim("kv", baton, cpu, goroutines, 0.85)
		aim("idle/conns=10000", baton, report.BytesPerOp, goroutines, 1.00)
		aim("idle/conns=10000", baton+"-pooled", report.BytesPerOp, goroutines, 0.60)
		for _, stage := range []string{"switch", "timer", "spawn"} {
			aim("crowd", baton, growthOf(stage), "", 1.5)
		}
	}
	for _, workload := range []string{"switch", "buffered", "spawn", "mutex", smallEcho(100)} {
		aim("patchcost/"+workload, bystander, cpu, goroutines, 1.03)
	}
	aim("patchcost/build", "greenhub", addedSeconds, "", 0.3)
	aim(exploration{}.name(), "greenhub", corePerSeed, "", 10)             // 100 seeds a second on each core
	aim(simulatedEtcd{}.name(), "simulated", cpuPerVirtual, "", 1000.0/30) // 30 virtual seconds a CPU second
	return all
}

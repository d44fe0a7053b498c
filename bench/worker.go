package main

import (
	"time"

	"github.com/greenhub/greenhub/bench/internal/load"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// Worker is what a child process does for its parent, through net/rpc. Each
// workload adds its methods in its own file.
type Worker struct {
	clients *load.Clients // set by Connect
}

// A Tally counts operations that were done and checked, and what they took.
type Tally struct {
	Ops       int
	Wall, CPU time.Duration
	LoadCPU   time.Duration // the load generator's
}

func (t Tally) sample() report.Sample {
	return report.Sample{Ops: t.Ops, Values: map[report.Unit]float64{
		report.OpsPerSecond: float64(t.Ops) / t.Wall.Seconds(),
		report.CPUPerOp:     float64(t.CPU.Nanoseconds()) / float64(t.Ops),
	}}
}

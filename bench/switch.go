package main

import (
	"context"
	"errors"
	"time"

	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/child"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// switching has two tasks take turns. An operation is one switch.
type switching struct{}

func (switching) name() string                     { return "switch" }
func (switching) suits(c contender.Contender) bool { return c.PingPong != nil }

func (switching) measure(ctx context.Context, t trial) (report.Sample, error) {
	process, err := child.Start(ctx, t.server)
	if err != nil {
		return report.Sample{}, err
	}
	var tally Tally
	err = process.Call("Switch", SwitchJob{t.contender, t.duration}, &tally)
	return tally.sample(), errors.Join(err, process.Close())
}

// A SwitchJob says who is to switch, and for how long.
type SwitchJob struct {
	Contender string
	Duration  time.Duration
}

// Switch plays ping-pong until the job's time is up.
func (*Worker) Switch(job SwitchJob, tally *Tally) error {
	const rounds = 100_000 // enough to hide the cost of starting a hub
	c, err := contender.Named(job.Contender)
	if err != nil {
		return err
	}
	before, err := child.CPUTime()
	if err != nil {
		return err
	}
	for start := time.Now(); tally.Wall < job.Duration; tally.Wall = time.Since(start) {
		if err := c.PingPong(rounds); err != nil {
			return err
		}
		tally.Ops += 2 * rounds
	}
	after, err := child.CPUTime()
	tally.CPU = after - before
	return err
}

package main

import (
	"path/filepath"
	"time"

	"github.com/greenhub/greenhub/bench/internal/report"
)

// These name plain goroutines with no hub running, under the base patch and the simulation's.
const (
	bystander    = "patched-no-hub"
	simBystander = "sim-patched-no-hub"
)

// patchCost runs a workload's baseline from a plain build and under each patch.
type patchCost struct {
	service
	patched string // the baseline's program under the base patch; with "sim-" before it, under the other
}

func (p patchCost) name() string { return "patchcost/" + p.service.name() }

func (p patchCost) entrants() []entrant {
	plain := p.service.entrants()[0]
	return []entrant{
		plain,
		{name: bystander, program: p.patched, args: plain.args},
		{name: simBystander, program: "sim-" + p.patched, args: plain.args},
	}
}

// buildCost times "go build" and then "greenhub build" of a small program,
// when neither has anything to compile.
type buildCost struct{}

const addedSeconds report.Unit = "added-s"

func (buildCost) name() string          { return "patchcost/build" }
func (buildCost) compared() report.Unit { return addedSeconds }
func (buildCost) entrants() []entrant   { return []entrant{{name: "greenhub", program: "greenhub"}} }

func (buildCost) open(s *stage, who entrant) (sampler, error) {
	greenhub, err := s.programs.command(who.program)
	if err != nil {
		return nil, err
	}
	seconds := func(tool string) (float64, error) {
		binary := filepath.Join(s.programs.dir, "hello-by-"+filepath.Base(tool))
		start := time.Now()
		_, err := s.finish([]string{tool, "build", "-o", binary, root + "/examples/hello"})
		return time.Since(start).Seconds(), err
	}
	sample := func() (report.Sample, error) {
		plain, err := seconds("go")
		if err != nil {
			return report.Sample{}, err
		}
		patched, err := seconds(greenhub[0])
		return report.Sample{Ops: 1, Values: map[report.Unit]float64{
			"go-s": plain, "greenhub-s": patched, addedSeconds: patched - plain,
		}}, err
	}
	_, err = sample() // to fill the caches
	return sample, err
}

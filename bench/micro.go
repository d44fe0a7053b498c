package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/child"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// micro is one of the jobs in contender/micro. Every sample is a fresh process.
type micro struct{ job string }

func (m micro) name() string        { return m.job }
func (micro) compared() report.Unit { return report.CPUPerOp }

func (micro) entrants() []entrant {
	return []entrant{
		{name: contender.Baseline, program: "micro", args: []string{"goroutines"}},
		{name: "channel-baton", program: "micro", args: []string{"channel-baton"}},
		{name: "coroutine-baton", program: "micro", args: []string{"coroutine-baton"}},
		{name: "patched", program: "micro-patched", args: []string{"patched"}}, // the baseline's code, in a hub
	}
}

func (m micro) open(s *stage, who entrant) (sampler, error) {
	return func() (report.Sample, error) {
		stages, err := s.runJob(who, m.job, 100_000)
		return stages[m.job].sample(), err
	}, nil
}

// crowd shows how the costs of a spawn, a switch and a timer grow from 100,000
// live greenlets to 1,000,000, for which it needs several gigabytes.
type crowd struct{}

func growthOf(stage string) report.Unit { return report.Unit(stage + "-growth") }

func (crowd) name() string          { return "crowd" }
func (crowd) compared() report.Unit { return growthOf("switch") }
func (crowd) entrants() []entrant   { return micro{}.entrants()[1:3] }

func (crowd) open(s *stage, who entrant) (sampler, error) {
	return func() (report.Sample, error) {
		few, err := s.runJob(who, "crowd", 100_000)
		if err != nil {
			return report.Sample{}, err
		}
		many, err := s.runJob(who, "crowd", 1_000_000)
		values := map[report.Unit]float64{}
		for stage, tally := range many {
			cost := tally.sample().Values[report.CPUPerOp]
			values[report.Unit(stage+"-cpu-ns")] = cost
			values[growthOf(stage)] = cost / few[stage].sample().Values[report.CPUPerOp]
		}
		return report.Sample{Ops: many["spawn"].Ops, Values: values}, err
	}, nil
}

// runJob runs the micro program to its end, and returns the tally of each stage.
func (s *stage) runJob(who entrant, job string, size int) (map[string]Tally, error) {
	if s.tiny {
		size /= 1000
	}
	command, err := s.programs.command(who.program)
	if err != nil {
		return nil, err
	}
	flags := []string{"-for", s.duration.String(), "-size", strconv.Itoa(size)}
	said, err := s.finish(slices.Concat(command, flags, who.args, []string{job}))
	if err != nil {
		return nil, err
	}
	stages := map[string]Tally{}
	for line := range strings.SplitSeq(strings.TrimSpace(said), "\n") {
		var stage string
		var tally Tally
		if _, err := fmt.Sscan(line, &stage, &tally.Ops, &tally.Wall, &tally.CPU); err != nil {
			return nil, fmt.Errorf("reading %q: %w", line, err)
		}
		stages[stage] = tally
	}
	return stages, nil
}

// finish runs a command on the server's cores, and returns its output.
func (s *stage) finish(argv []string) (string, error) {
	// Not the limit of the whole case, which assumes short rounds.
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute+4*s.duration)
	defer cancel()
	if s.server == nil { // which works on every system
		said, err := exec.CommandContext(ctx, argv[0], argv[1:]...).CombinedOutput()
		if err != nil {
			return "", fmt.Errorf("%s: %w\n%s", argv[0], err, said)
		}
		return string(said), nil
	}
	program, err := child.Launch(ctx, s.server, argv...)
	if err != nil {
		return "", err
	}
	return program.Wait()
}

package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/child"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// workloads is the suite. Each kind has a file of its own.
var workloads = []workload{
	switching{},
	echo{conns: 100, size: 64},
}

// A workload is one job that contenders are given.
type workload interface {
	name() string
	suits(c contender.Contender) bool
	// measure takes one sample. Its processes end when ctx does, or sooner.
	measure(ctx context.Context, t trial) (report.Sample, error)
}

// A trial is what one sample is taken of.
type trial struct {
	contender string
	duration  time.Duration
	placement
}

// A placement gives the cores of each process; nil means any.
type placement struct {
	label        string
	server, load []int
}

func placements() []placement {
	cores := child.Cores()
	if len(cores) < 2 {
		return []placement{{label: "unpinned"}}
	}
	first, last := cores[:1], cores[len(cores)-1:]
	return []placement{{"pinned", first, last}, {"unpinned", nil, last}}
}

// A benchCase is a workload in a placement: one table of the report.
type benchCase struct {
	name      string
	workload  workload
	placement placement
}

func (c benchCase) String() string { return c.name }

func allCases() []benchCase {
	var cases []benchCase
	for _, w := range workloads {
		for _, p := range placements() {
			cases = append(cases, benchCase{w.name() + "/" + p.label, w, p})
		}
	}
	return cases
}

// collect samples the contenders in turn, a different one first in each round,
// so that a slow spell of the machine falls on all of them alike.
func (c benchCase) collect(repeats int, duration time.Duration, progress io.Writer) (*report.Table, error) {
	table := &report.Table{Name: c.name}
	var names []string
	for _, entrant := range contender.All() {
		if c.workload.suits(entrant) {
			names = append(names, entrant.Name)
		}
	}
	for round := range repeats {
		fmt.Fprintf(progress, "%s: round %d of %d\n", c.name, round+1, repeats)
		for i := range names {
			name := names[(round+i)%len(names)]
			ctx, cancel := context.WithTimeout(context.Background(), 4*duration+time.Minute)
			sample, err := c.workload.measure(ctx, trial{name, duration, c.placement})
			cancel()
			if err != nil {
				return nil, fmt.Errorf("%s, %s: %w", c.name, name, err)
			}
			table.Add(name, sample)
		}
	}
	return table, nil
}

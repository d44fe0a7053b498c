package main

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/child"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// workloads is the half of the suite that needs no network. Each kind has a
// file of its own.
var workloads = []workload{
	switching{},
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
	tiny bool // only correctness matters, so sizes may shrink
}

// conns gives the connections to open for a case that calls for n.
func (t trial) conns(n int) int {
	if t.tiny {
		return min(n, 20)
	}
	return n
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

// A benchCase is a workload or a service in a placement: one table of the report.
type benchCase struct {
	name      string
	workload  workload // nil for a service
	service   service
	weight    float64 // a service's share of the plan's rounds
	fullOnly  bool
	placement placement
}

func (c benchCase) String() string { return c.name }

// compared gives the unit in which contenders are set against the baseline.
func (c benchCase) compared() report.Unit {
	if c.service != nil {
		return c.service.compared()
	}
	return report.CPUPerOp
}

func allCases() []benchCase {
	var cases []benchCase
	add := func(name string, c benchCase) {
		for _, p := range placements() {
			c.name, c.placement = name+"/"+p.label, p
			cases = append(cases, c)
		}
	}
	for _, w := range workloads {
		add(w.name(), benchCase{workload: w})
	}
	for _, s := range services {
		add(s.name(), benchCase{service: s.service, weight: s.weight, fullOnly: !s.quick})
	}
	return cases
}

// A runner takes cases through a plan.
type runner struct {
	plan
	programs *programs
	out      io.Writer
}

func (r *runner) trial(c benchCase, contender string) trial {
	return trial{contender: contender, duration: r.duration, placement: c.placement, tiny: r.tiny}
}

func (r *runner) collect(c benchCase) (*report.Table, error) {
	if c.service != nil {
		if runtime.GOOS != "linux" {
			fmt.Fprintf(r.out, "\n%s: skipped: network cases need Linux\n", c.name)
			return &report.Table{Name: c.name}, nil
		}
		return r.collectService(c)
	}
	var names []string
	for _, who := range contender.All() {
		if c.workload.suits(who) {
			names = append(names, who.Name)
		}
	}
	return interleave(c.name, names, r.repeats, func(name string) (report.Sample, error) {
		ctx, cancel := context.WithTimeout(context.Background(), 4*r.duration+2*time.Minute)
		defer cancel()
		return c.workload.measure(ctx, r.trial(c, name))
	})
}

// interleave samples the contenders in turn, a different one first in each
// round, so that a slow spell of the machine falls on all of them alike.
func interleave(title string, names []string, rounds int, sample func(name string) (report.Sample, error)) (*report.Table, error) {
	table := &report.Table{Name: title}
	for round := range rounds {
		for i := range names {
			name := names[(round+i)%len(names)]
			s, err := sample(name)
			if err != nil {
				return nil, fmt.Errorf("%s, %s: %w", title, name, err)
			}
			table.Add(name, s)
		}
	}
	return table, nil
}

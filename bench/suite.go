package main

import (
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/greenhub/greenhub/bench/internal/child"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// workloads is the half of the suite that needs no network. Each kind has a
// file of its own.
var workloads = []listing{
	{micro{"switch"}, true, 0.6},
	{micro{"spawn"}, true, 0.6},
	{micro{"queue"}, true, 0.6},
	{micro{"timers"}, true, 0.15},
	{micro{"timeout"}, true, 0.4},
	{crowd{}, false, 0.3},
	{patchCost{micro{"switch"}, "micro-patched"}, true, 0.6},
	{patchCost{micro{"buffered"}, "micro-patched"}, false, 0.6},
	{patchCost{micro{"spawn"}, "micro-patched"}, false, 0.6},
	{patchCost{micro{"mutex"}, "micro-patched"}, false, 0.6},
	{buildCost{}, false, 0.3},
}

// A trial is what one sample is taken of.
type trial struct {
	duration time.Duration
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
	first := cores[:1]
	last := cores[len(cores)-1:]
	return []placement{{"pinned", first, last}, {"unpinned", nil, last}}
}

// A benchCase is a service in a placement: one table of the report.
type benchCase struct {
	name      string
	portable  bool // it needs no network, and so no Linux
	service   service
	weight    float64 // a service's share of the plan's rounds
	fullOnly  bool
	placement placement
}

func (c benchCase) String() string { return c.name }

// compared gives the unit in which contenders are set against the baseline.
func (c benchCase) compared() report.Unit { return c.service.compared() }

func allCases() []benchCase {
	var cases []benchCase
	add := func(name string, c benchCase) {
		for _, p := range placements() {
			c.name = name + "/" + p.label
			c.placement = p
			cases = append(cases, c)
		}
	}
	for _, w := range workloads {
		add(w.name(), benchCase{service: w.service, weight: w.weight, fullOnly: !w.quick, portable: true})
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

func (r *runner) trial(c benchCase) trial {
	return trial{duration: r.duration, placement: c.placement, tiny: r.tiny}
}

func (r *runner) collect(c benchCase) (*report.Table, error) {
	if !c.portable && runtime.GOOS != "linux" {
		fmt.Fprintf(r.out, "\n%s: skipped: network cases need Linux\n", c.name)
		return &report.Table{Name: c.name}, nil
	}
	return r.collectService(c)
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

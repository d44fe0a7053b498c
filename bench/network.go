package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/greenhub/greenhub/bench/internal/child"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// A listing is a service's place in the suite.
type listing struct {
	service
	quick  bool    // whether the quick mode runs it
	weight float64 // its share of the plan's rounds
}

// services is the network half of the suite. Each kind has a file of its own.
var services = []listing{
	{webGet, true, 1.4},
	{wrk{}, false, 0.45},
	{webJSON, true, 0.8},
	{webTLS, true, 0.8},
	{webChurn, false, 0.6},
	{web2Get, true, 0.6},
	{web2JSON, false, 0.6},
	{webGrowth{}, false, 0.3},
	{shop{}, true, 1},
	{echo{conns: 1, size: small}, true, 0.6},
	{echo{conns: 100, size: small}, true, 1},
	{echo{conns: 1000, size: small}, true, 0.6},
	{echo{conns: 10_000, size: small}, false, 0.3},
	{echo{conns: 1, size: large}, false, 0.4},
	{echo{conns: 100, size: large}, true, 0.4},
	{echo{conns: 1000, size: large}, false, 0.4},
	{echo{conns: 10_000, size: large}, false, 0.4},
	{echo{conns: 100, size: small, churn: true}, true, 0.45},
	{echoLatency, true, 0.6},
	{webLatency, false, 0.8},
	{idle{conns: 10_000}, false, 0},
	{idlePlain, false, 0},
	{idleTLS, false, 0},
	{patchCost{echo{conns: 100, size: small}, "patched"}, false, 1.4},
	{kv{}, true, 0.6},
	{exploration{}, false, 0.45},
	{simulatedEtcd{}, false, 0.45},
}

// A service is a workload whose servers all stay up for the whole case, so that
// rounds can be short and close together.
type service interface {
	name() string
	compared() report.Unit
	// entrants come with the baseline first.
	entrants() []entrant
	// open starts a server and its load.
	open(s *stage, e entrant) (sampler, error)
}

// A sampler takes one contender's sample for a round.
type sampler func() (report.Sample, error)

// collectService gives every server a round in turn, many times over.
func (r *runner) collectService(c benchCase) (table *report.Table, err error) {
	var entrants []entrant
	for _, e := range r.chosen(c) {
		err := r.programs.find(e.program, e.needs)
		switch {
		case errors.Is(err, errMissing) && !r.strict:
			fmt.Fprintf(r.out, "\n%s: skipping %s: %v\n", c.name, e.name, err)
		case err != nil:
			return nil, err
		default:
			entrants = append(entrants, e)
		}
	}

	rounds := max(1, int(c.weight*float64(r.rounds)+0.5))
	limit := 3*time.Minute + time.Duration(rounds*len(entrants))*(2*time.Second+20*r.duration)
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	s := &stage{ctx: ctx, trial: r.trial(c), programs: r.programs, servers: map[string]*child.Program{}}
	if r.profiles != "" {
		s.profiles = filepath.Join(r.profiles, strings.ReplaceAll(c.name, "/", "-")+"-")
	}
	defer func() { err = s.close(err) }()

	var names []string
	samplers := map[string]sampler{}
	for _, e := range entrants {
		samplers[e.name], err = c.service.open(s, e)
		if err != nil {
			return nil, fmt.Errorf("%s, %s: %w", c.name, e.name, err)
		}
		names = append(names, e.name)
	}
	return interleave(c.name, names, rounds, func(name string) (report.Sample, error) { return samplers[name]() })
}

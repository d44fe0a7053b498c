package main

import (
	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// webGrowth shows how the CPU for a GET grows from 100 connections to 10,000.
// Each entrant is two servers, so that a round measures both.
type webGrowth struct{}

const (
	manyConns             = 10_000
	growth    report.Unit = "growth"
)

func (webGrowth) name() string          { return "http/growth/conns=10000" }
func (webGrowth) compared() report.Unit { return growth }

func (webGrowth) entrants() []entrant {
	return only(webGet.entrants(), contender.Baseline, channel, "patched-shim")
}

func (webGrowth) open(s *stage, who entrant) (sampler, error) {
	server, target, err := webGet.serve(s, who)
	if err != nil {
		return nil, err
	}
	target.Conns = s.conns(manyConns)
	clients, err := s.connect(server, target)
	if err != nil {
		return nil, err
	}
	// A heap this large is seldom collected, and a short round would leave that out.
	many := drive(server, clients, 10*s.duration)

	who.name += "-few"
	few, err := webGet.open(s, who)
	if err != nil {
		return nil, err
	}
	return func() (report.Sample, error) {
		base, err := few()
		if err != nil {
			return report.Sample{}, err
		}
		sample, err := many()
		if err != nil {
			return report.Sample{}, err
		}
		sample.Values[growth] = sample.Values[report.CPUPerOp] / base.Values[report.CPUPerOp]
		return sample, nil
	}, nil
}

package main

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/child"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// web has wrk fetch a one-line page over 50 connections. An operation is one
// request. The last request on each connection is served but not counted, which
// costs every server alike.
type web struct{}

func (web) name() string          { return "http" }
func (web) compared() report.Unit { return report.CPUPerOp }

func (web) entrants() []entrant {
	return []entrant{
		{contender.Baseline, "serve", []string{"http-goroutines"}, "wrk"},
		{"channel-baton", "serve", []string{"http-channel-baton"}, "wrk"},
		{"coroutine-baton", "serve", []string{"http-coroutine-baton"}, "wrk"},
		{"patched-net", "ported", []string{"http-goroutines"}, "wrk"},
	}
}

func (web) open(s *stage, who entrant) (sampler, error) {
	server, err := s.serve(who)
	if err != nil {
		return nil, err
	}
	sample := func() (report.Sample, error) {
		return server.charge(func(tally *Tally) error { return runWrk(s, server, tally) })
	}
	_, err = sample() // to warm up
	return sample, err
}

var underWay = regexp.MustCompile(`^under way`)

// runWrk interrupts wrk, whose own runs last whole seconds. It stops within
// a tenth of a second, and reports as usual.
func runWrk(s *stage, server server, tally *Tally) error {
	tool, err := child.Launch(s.ctx, s.load,
		"wrk", "-t1", "-c50", "-d60s", "--timeout=20s", "-s", "web.lua", "http://"+server.address+"/")
	if err != nil {
		return err
	}
	defer tool.Kill()
	if _, err := tool.Await(underWay); err != nil {
		return err
	}
	time.Sleep(max(s.duration, 50*time.Millisecond)) // wrk starts its threads before it catches signals
	if err := tool.Interrupt(); err != nil {
		return err
	}
	out, err := tool.Wait()
	if err != nil {
		return err
	}
	_, line, _ := strings.Cut(out, "tally ")
	var microseconds, faults int64
	if _, err := fmt.Sscan(line, &tally.Ops, &microseconds, &faults); err != nil || faults > 0 {
		return fmt.Errorf("want a tally with no wrong reply or socket error from wrk, which said:\n%s", out)
	}
	tally.Wall = time.Duration(microseconds) * time.Microsecond
	return nil
}

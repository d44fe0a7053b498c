package main

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/greenhub/greenhub/bench/internal/child"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// wrk is webGet under a load that is not ours. Every round opens its own
// connections, and lasts ten of the plan's, in the whole seconds that wrk counts.
type wrk struct{}

func (wrk) name() string          { return webGet.name() + "/wrk" }
func (wrk) compared() report.Unit { return report.CPUPerOp }

func (wrk) entrants() []entrant {
	all := webGet.entrants()
	for i := range all {
		all[i].needs = "wrk"
	}
	return all
}

func (wrk) open(s *stage, who entrant) (sampler, error) {
	server, target, err := webGet.serve(s, who)
	if err != nil {
		return nil, err
	}
	// wrk looks only at the status, so one reply is checked in full.
	target.Conns = 1
	if _, err := s.connect(server, target); err != nil {
		return nil, err
	}
	return func() (report.Sample, error) {
		return server.charge(func(tally *Tally) error { return runWrk(s, server, tally) })
	}, nil
}

// runWrk leaves a request in flight on each connection, which the server pays
// for and the count omits. That is about one in a thousand.
func runWrk(s *stage, server *server, tally *Tally) error {
	seconds := max(1, int(10*s.duration/time.Second))
	tool, err := child.Launch(s.ctx, s.load, "wrk", "--threads", "1", "--timeout", "20",
		"--connections", strconv.Itoa(s.conns(webConns)), "--duration", strconv.Itoa(seconds), "http://"+server.address+"/")
	if err != nil {
		return err
	}
	said, err := tool.Wait()
	if err != nil {
		return err
	}
	*tally, err = parseWrk(said)
	tally.LoadCPU = tool.TotalCPUTime()
	return err
}

var (
	wrkTotal   = regexp.MustCompile(`(?m)^ *([1-9]\d*) requests in ([\d.]+\w+),`)
	wrkFailure = regexp.MustCompile(`Socket errors|Non-2xx`)
)

func parseWrk(said string) (Tally, error) {
	total := wrkTotal.FindStringSubmatch(said)
	if total == nil || wrkFailure.MatchString(said) {
		return Tally{}, fmt.Errorf("want requests and no errors from wrk, which said:\n%s", said)
	}
	requests, err := strconv.Atoi(total[1])
	if err != nil {
		return Tally{}, err
	}
	wall, err := time.ParseDuration(total[2])
	return Tally{Ops: requests, Wall: wall}, err
}

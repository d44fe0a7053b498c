package main

import (
	"fmt"
	"strconv"

	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/load"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// Sizes of a request.
const (
	small = 64
	large = 64 << 10
)

// echo keeps one request in flight on each connection. An operation is one
// request, and with churn also a connection's opening and closing.
type echo struct {
	conns, size int
	churn       bool
}

func (e echo) name() string {
	if e.churn {
		return fmt.Sprintf("churn/conns=%d", e.conns)
	}
	return fmt.Sprintf("echo/conns=%d/bytes=%d", e.conns, e.size)
}

func (echo) compared() report.Unit { return report.CPUPerOp }

func (e echo) entrants() []entrant {
	// Whoever would move large messages would use a buffer as large as io.Copy's.
	buffer := strconv.Itoa(min(max(e.size, 4<<10), 32<<10))
	serving := func(name string) []string { return []string{"-buffer", buffer, name} }
	return []entrant{
		{name: contender.Baseline, program: "serve", args: serving("goroutines")},
		{name: "channel-baton", program: "serve", args: serving("channel-baton")},
		{name: batched, program: "serve", args: serving(batched)},
		{name: "coroutine-baton", program: "serve", args: serving("coroutine-baton")},
		{name: "patched-net", program: "ported", args: serving("goroutines")},
		{name: "patched-shim", program: "patched", args: serving("channel-baton")},
		{name: "gnet", program: "gnet"},
		{name: "gevent", program: "gevent", script: "contender/gevent/echo.py", args: []string{buffer}},
		{name: "bare-epoll", program: "serve", args: serving("bare-epoll")},
	}
}

func (e echo) open(s *stage, who entrant) (sampler, error) { return saturate(s, e, who) }

func (e echo) serve(s *stage, who entrant) (*server, load.Target, error) {
	server, err := s.serve(who)
	return server, load.Target{Conns: s.conns(e.conns), Size: e.size, Churn: e.churn}, err
}

package main

import (
	"fmt"
	"strconv"
	"time"

	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/child"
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
		{name: "coroutine-baton", program: "serve", args: serving("coroutine-baton")},
		{name: "patched-net", program: "ported", args: serving("goroutines")},
		{name: "patched-shim", program: "patched", args: serving("channel-baton")},
		{name: "gnet", program: "gnet"},
		{name: "gevent", program: "gevent", args: []string{buffer}},
		{name: "bare-epoll", program: "serve", args: serving("bare-epoll")},
	}
}

func (e echo) open(s *stage, who entrant) (sampler, error) {
	server, err := s.serve(who)
	if err != nil {
		return nil, err
	}
	clients, err := e.connect(s, server)
	if err != nil {
		return nil, err
	}
	return driveEcho(server, clients, s.duration), nil
}

// connect gives a server a load process of its own, so that no process needs
// more descriptors than one case has connections. Each connection has carried a
// request by the time it returns.
func (e echo) connect(s *stage, server server) (*child.Process, error) {
	clients, err := child.Start(s.ctx, s.load)
	if err != nil {
		return nil, err
	}
	s.loads = append(s.loads, clients)
	target := load.Target{Address: server.address, Conns: s.conns(e.conns), Size: e.size, Churn: e.churn}
	return clients, clients.Call("ConnectEcho", target, nil)
}

func driveEcho(server server, clients *child.Process, d time.Duration) sampler {
	return func() (report.Sample, error) {
		return server.charge(func(tally *Tally) error { return clients.Call("DriveEcho", d, tally) })
	}
}

// ConnectEcho opens the connections that DriveEcho and PaceEcho use.
func (w *Worker) ConnectEcho(target load.Target, _ *struct{}) (err error) {
	if w.clients, err = load.DialEcho(target); err != nil {
		return fmt.Errorf("%d connections, which ulimit -n must allow: %w", target.Conns, err)
	}
	return nil
}

// DriveEcho sends requests for d, and waits for the last replies.
func (w *Worker) DriveEcho(d time.Duration, tally *Tally) (err error) {
	start := time.Now()
	tally.Ops, err = w.clients.Drive(d)
	tally.Wall = time.Since(start)
	return err
}

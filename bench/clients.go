package main

import (
	"fmt"
	"time"

	"github.com/greenhub/greenhub/bench/internal/child"
	"github.com/greenhub/greenhub/bench/internal/load"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// A loaded service takes its requests from package load.
type loaded interface {
	service
	// serve starts a server, and returns the load that suits it.
	serve(s *stage, e entrant) (*server, load.Target, error)
}

// saturate starts a server, and drives it as fast as it will go.
func saturate(s *stage, l loaded, who entrant) (sampler, error) {
	server, target, err := l.serve(s, who)
	if err != nil {
		return nil, err
	}
	clients, err := s.connect(server, target)
	if err != nil {
		return nil, err
	}
	return drive(server, clients, s.duration), nil
}

// connect gives a server a load process of its own, so that no process needs
// more descriptors than one case has connections. Each connection has carried a
// request by the time it returns.
func (s *stage) connect(server *server, target load.Target) (*child.Process, error) {
	clients, err := child.Start(s.ctx, s.load)
	if err != nil {
		return nil, err
	}
	s.loads = append(s.loads, clients)
	target.Address = server.address
	return clients, clients.Call("Connect", target, nil)
}

func drive(server *server, clients *child.Process, d time.Duration) sampler {
	return func() (report.Sample, error) {
		return server.charge(func(tally *Tally) error { return clients.Call("Drive", d, tally) })
	}
}

// Connect opens the connections that Drive and Pace use. Any earlier ones stay open, and idle.
func (w *Worker) Connect(target load.Target, _ *struct{}) (err error) {
	w.clients, err = load.Dial(target)
	if err != nil {
		return fmt.Errorf("%d connections, which ulimit -n must allow: %w", target.Conns, err)
	}
	return nil
}

// Drive sends requests for d, and waits for the last replies.
func (w *Worker) Drive(d time.Duration, tally *Tally) error {
	return tally.generate(func() (int, error) { return w.clients.Drive(d) })
}

// generate records what it takes this process to make the requests that send counts.
func (t *Tally) generate(send func() (int, error)) error {
	before, err := child.CPUTime()
	if err != nil {
		return err
	}
	start := time.Now()
	t.Ops, err = send()
	if err != nil {
		return err
	}
	t.Wall = time.Since(start)
	after, err := child.CPUTime()
	t.LoadCPU = after - before
	return err
}

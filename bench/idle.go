package main

import (
	"fmt"

	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// idle measures how much a server's resident memory grows for each connection
// that has carried one request and fallen silent. An operation is a connection.
// Memory does not vary with the machine's speed, so there is one round.
type idle struct{ conns int }

func (i idle) name() string        { return fmt.Sprintf("idle/conns=%d", i.conns) }
func (idle) compared() report.Unit { return report.BytesPerOp }

func (idle) entrants() []entrant {
	all := echo{size: small}.entrants()
	for _, name := range []string{"goroutines-pooled", "channel-baton-pooled", "coroutine-baton-pooled"} {
		all = append(all, entrant{name: name, program: "serve", args: []string{name}})
	}
	return all
}

func (i idle) open(s *stage, who entrant) (sampler, error) {
	server, target, err := echo{conns: i.conns, size: small}.serve(s, who)
	if err != nil {
		return nil, err
	}
	// The first connection pays for whatever a server sets up only once.
	first := target
	first.Conns = 1
	if _, err := s.connect(server, first); err != nil {
		return nil, err
	}
	return footprint(server, target.Conns, func() error {
		_, err := s.connect(server, target)
		return err
	}), nil
}

// idleWeb is idle for HTTP/1.1. Its clients come a hundred at a time, since a
// server keeps for a while the memory that it needed for its busiest moment.
type idleWeb struct {
	web
	conns int
}

var (
	idlePlain = idleWeb{webGet, 10_000}
	idleTLS   = idleWeb{webTLS, 2000}
)

func (i idleWeb) name() string        { return fmt.Sprintf("idle/http/%s/conns=%d", i.kind, i.conns) }
func (idleWeb) compared() report.Unit { return report.BytesPerOp }

func (i idleWeb) entrants() []entrant {
	return only(i.web.entrants(), contender.Baseline, channel, "patched-shim", "fasthttp")
}

func (i idleWeb) open(s *stage, who entrant) (sampler, error) {
	server, target, err := i.serve(s, who)
	if err != nil {
		return nil, err
	}
	first := target
	first.Conns = 1
	clients, err := s.connect(server, first)
	if err != nil {
		return nil, err
	}
	target.Address = server.address
	conns := s.conns(i.conns)
	return footprint(server, conns, func() error {
		for range conns / target.Conns {
			if err := clients.Call("Connect", target, nil); err != nil {
				return err
			}
		}
		return nil
	}), nil
}

// footprint shares the memory that a server gains during connect among the connections.
func footprint(server *server, conns int, connect func() error) sampler {
	return func() (report.Sample, error) {
		before, err := server.Memory()
		if err != nil {
			return report.Sample{}, err
		}
		if err := connect(); err != nil {
			return report.Sample{}, err
		}
		after, err := server.Memory()
		each := float64(after-before) / float64(conns)
		return report.Sample{Ops: conns, Values: map[report.Unit]float64{report.BytesPerOp: each}}, err
	}
}

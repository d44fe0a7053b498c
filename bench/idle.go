package main

import (
	"fmt"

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
	server, err := s.serve(who)
	if err != nil {
		return nil, err
	}
	// The first connection pays for whatever a server sets up only once.
	if _, err := (echo{conns: 1, size: small}).connect(s, server); err != nil {
		return nil, err
	}
	return func() (report.Sample, error) {
		before, err := server.Memory()
		if err != nil {
			return report.Sample{}, err
		}
		if _, err := (echo{conns: i.conns, size: small}).connect(s, server); err != nil {
			return report.Sample{}, err
		}
		after, err := server.Memory()
		conns := s.conns(i.conns)
		each := float64(after-before) / float64(conns)
		return report.Sample{Ops: conns, Values: map[report.Unit]float64{report.BytesPerOp: each}}, err
	}, nil
}

package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/greenhub/greenhub/bench/internal/child"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// A stage holds the processes of one case.
type stage struct {
	ctx context.Context
	trial
	programs *programs
	servers  map[string]*child.Program
	loads    []*child.Process
	arrivals arrivals // in a latency case
	redis    *server  // in the whole service

	profiles string // what the path of each CPU profile starts with, if they are wanted
	profiled []*child.Program
}

// A server is a running entrant.
type server struct {
	*child.Program
	address string
	charged time.Duration // its CPU time when it began to listen, or when its last round ended
}

func newServer(program *child.Program, address string) (*server, error) {
	used, err := program.CPUTime()
	return &server{program, address, used}, err
}

var listening = regexp.MustCompile(`listening on (127\.0\.0\.1:\d+)`)

func (s *stage) serve(e entrant, args ...string) (*server, error) {
	program, err := s.launch(e, s.server, args...)
	if err != nil {
		return nil, err
	}
	match, err := program.Await(listening)
	if err != nil {
		return nil, err
	}
	return newServer(program, match[1])
}

func (s *stage) launch(e entrant, cores []int, args ...string) (*child.Program, error) {
	command, err := s.programs.command(e.program)
	if err != nil {
		return nil, err
	}
	if e.script != "" {
		args = slices.Concat([]string{e.script}, args)
	}
	profile := s.profiles != "" && slices.Contains(profilable, e.program)
	if profile {
		args = slices.Concat(args, []string{"-cpuprofile", s.profiles + e.name + ".pprof"})
	}
	program, err := child.Launch(s.ctx, cores, slices.Concat(command, args, e.args)...)
	if err != nil {
		return nil, err
	}
	s.servers[e.name] = program
	if profile {
		s.profiled = append(s.profiled, program)
	}
	return program, nil
}

// close ends every process, and adds to a failure what the servers have said.
func (s *stage) close(failure error) error {
	for _, program := range s.profiled {
		if failure == nil {
			failure = program.HangUp()
		}
		if failure == nil {
			_, failure = program.Wait()
		}
	}
	for _, clients := range s.loads {
		failure = errors.Join(failure, clients.Close())
	}
	for name, program := range s.servers {
		if said := program.Kill(); failure != nil && said != "" {
			failure = fmt.Errorf("%w\n%s said:\n%s", failure, name, said)
		}
	}
	return failure
}

// charge runs drive, which leaves no request in flight, so that the server's
// CPU time and the count cover the same requests. A round also pays for what
// the server has done since the last, such as accepting or collecting garbage.
func (s *server) charge(drive func(*Tally) error) (report.Sample, error) {
	before, err := s.CPUTime()
	if err != nil {
		return report.Sample{}, err
	}
	var tally Tally
	if err := drive(&tally); err != nil {
		return report.Sample{}, err
	}
	after, err := s.CPUTime()
	tally.CPU = after - s.charged
	s.charged = after
	sample := tally.sample()
	sample.Values[report.ServerBusy] = 100 * (after - before).Seconds() / tally.Wall.Seconds()
	sample.Values[report.LoadBusy] = 100 * tally.LoadCPU.Seconds() / tally.Wall.Seconds()
	return sample, err
}

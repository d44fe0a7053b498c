package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/greenhub/greenhub/bench/internal/report"
)

// simulatedEtcd times three members of etcd under simulation, through crashes and partitions. It runs
// the benchmark of compat/systems, so that this module need not depend on etcd.
type simulatedEtcd struct{}

const (
	cpuPerVirtual report.Unit = "cpu-ms/virtual-s"
	virtualPerCPU report.Unit = "virtual-s/cpu-s"
)

var clusterSpeed = regexp.MustCompile(`([0-9.]+) ` + string(virtualPerCPU))

func (simulatedEtcd) name() string          { return "etcd" }
func (simulatedEtcd) compared() report.Unit { return cpuPerVirtual }
func (simulatedEtcd) entrants() []entrant   { return []entrant{{name: "simulated", program: "greenhub"}} }

func (simulatedEtcd) open(s *stage, who entrant) (sampler, error) {
	greenhub, err := s.programs.command(who.program)
	if err != nil {
		return nil, err
	}
	binary := filepath.Join(s.programs.dir, "etcd.test")
	out, err := output(15*time.Minute, greenhub[0], "-C", "../compat/systems", "test", "-c", "-vet=off", "-o", binary, "./etcd")
	if err != nil {
		return nil, fmt.Errorf("building etcd: %w\n%s", err, out)
	}
	size := []string{"-test.benchtime=10x"}
	if s.tiny {
		size = []string{"-test.benchtime=1x", "-for=1s"}
	}
	return func() (report.Sample, error) {
		said, err := s.finish(append([]string{binary, "-test.run=^$", "-test.bench=Cluster"}, size...))
		if err != nil {
			return report.Sample{}, err
		}
		match := clusterSpeed.FindStringSubmatch(said)
		if match == nil {
			return report.Sample{}, fmt.Errorf("the benchmark gave no figure:\n%s", said)
		}
		speed, err := strconv.ParseFloat(match[1], 64)
		return report.Sample{Ops: 1, Values: map[report.Unit]float64{virtualPerCPU: speed, cpuPerVirtual: 1000 / speed}}, err
	}, nil
}

package main

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/greenhub/greenhub/bench/internal/report"
)

// exploration times "greenhub explore" on a small test. It takes the test's own time, which leaves
// out the build and includes each seed's process.
type exploration struct{}

const (
	corePerSeed  report.Unit = "core-ms/seed"
	seedsPerCore report.Unit = "seeds/s/core"
)

var searchTime = regexp.MustCompile(`--- PASS: TestCounter \((.*s)\)`)

func (exploration) name() string          { return "explore" }
func (exploration) compared() report.Unit { return corePerSeed }
func (exploration) entrants() []entrant   { return []entrant{{name: "greenhub", program: "greenhub"}} }

func (exploration) open(s *stage, who entrant) (sampler, error) {
	greenhub, err := s.programs.command(who.program)
	seeds := 500
	if s.tiny {
		seeds = 20
	}
	cores := float64(cmp.Or(len(s.server), runtime.GOMAXPROCS(0)))
	command := slices.Concat(greenhub, []string{"explore", "-v", "-vet=off", "-seeds", strconv.Itoa(seeds), "./testdata/explored"})
	return func() (report.Sample, error) {
		said, err := s.finish(command)
		if err != nil {
			return report.Sample{}, err
		}
		match := searchTime.FindStringSubmatch(said)
		if match == nil {
			return report.Sample{}, fmt.Errorf("the test did not pass:\n%s", said)
		}
		took, err := time.ParseDuration(match[1])
		each := took.Seconds() * cores / float64(seeds)
		return report.Sample{Ops: seeds, Values: map[report.Unit]float64{corePerSeed: 1000 * each, seedsPerCore: 1 / each}}, err
	}, err
}

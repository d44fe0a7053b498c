//go:build linux

package compat

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/greenhub/greenhub/compat/simulated"
	"github.com/greenhub/greenhub/internal/testkit"
)

var traceHash = regexp.MustCompile(`trace \d+ of \w+: [0-9a-f]+`)

// TestSimulationsReplay explores each scenario twice, and compares every seed's events.
func TestSimulationsReplay(t *testing.T) {
	testkit.Slow(t, "compiles grpc-go and hashicorp/raft, and simulates them")
	command, isolated := buildGreenhub(t), isolation(t)
	for _, c := range []struct {
		name, scenario string
		race           bool
		env            []string
	}{
		{"http", "web", false, nil},
		{"grpc", "rpc", false, nil},
		{"raft", "consensus", false, nil},
		{"http with the race detector", "web", true, nil},
		{"http on " + nextToolchain, "web", true, []string{"GOTOOLCHAIN=" + nextToolchain}},
	} {
		t.Run(c.name, func(t *testing.T) {
			explore := func(procs string, shared bool) []string {
				args, passes := []string{isolated, "-tags=patched", "-race=" + strconv.FormatBool(c.race)}, 2
				if !shared {
					args, passes = append(args, "-skip=TestSeedsShareAProcess"), 1
				}
				r := command.test(t, "simulated/"+c.scenario, append(c.env, "GOMAXPROCS="+procs), args...)
				r.require(t, passes)
				hashes := traceHash.FindAllString(r.log, -1)
				if len(hashes) != simulated.Seeds {
					t.Fatalf("%d traces, want %d\n%s", len(hashes), simulated.Seeds, r.log)
				}
				return hashes
			}
			first, second := explore("2", !c.race), explore("1", false) // seeds share a process where that is quick
			for i := range first {
				if first[i] != second[i] {
					t.Errorf("with GOMAXPROCS=2, %s\nwith GOMAXPROCS=1, %s", first[i], second[i])
				}
			}
		})
	}
}

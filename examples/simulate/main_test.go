package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/greenhub/greenhub/sim"
)

func TestMain(m *testing.M) {
	if os.Getenv("SIMULATE_AS_MAIN") != "" {
		main()
		return
	}
	goleak.VerifyTestMain(m)
}

func TestTheBugIsFoundAndReplaysInANewProcess(t *testing.T) {
	err := sim.Search(scenario{partition: true}.run, sim.WithSeeds(1000))
	failure, found := errors.AsType[*sim.Failure](err)
	if !found || !errors.Is(err, errWentBack) {
		t.Fatalf("Search returned %v, want the counter to go back", err)
	}

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	replay := exec.CommandContext(ctx, os.Args[0], "-first", fmt.Sprint(failure.Seed), "-seeds", "1")
	replay.Env = append(os.Environ(), "SIMULATE_AS_MAIN=1")
	if output, _ := replay.Output(); string(output) != failure.Error()+"\n" {
		t.Errorf("the replay printed\n%s\nwant\n%s", output, failure)
	}
	if err := sim.Run(failure.Seed, scenario{fixed: true, partition: true}.run); err != nil {
		t.Errorf("the fix does not cure seed %d: %v", failure.Seed, err)
	}
}

func TestTheBugNeedsAPartition(t *testing.T) { sim.Explore(t, scenario{}.run) }

func TestTheFixHolds(t *testing.T) {
	sim.Explore(t, scenario{fixed: true, partition: true}.run, sim.WithDoubleRun())
}

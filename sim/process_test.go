//go:build linux

package sim_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/sim"
)

func TestExploreLeavesStandardInputToTheTest(t *testing.T) {
	if !monkey.Patched() {
		t.Skip("needs a patched build")
	}
	if os.Getenv("GREENHUB_SEED_PROCESS") != "" { // this process's own input may be a terminal
		if input, err := io.ReadAll(os.Stdin); err != nil || len(input) > 0 {
			t.Fatalf("the standard input gave %q, %v", input, err)
		}
	}
	sim.Explore(t, func() error { return nil }, sim.WithSeeds(2))
}

const markerVariable = "GREENHUB_TEST_MARKER"

// TestFailsTheSecondTimeOnRequest is what TestDoubleRunShowsTheOutputOfTheRunThatFailed runs.
func TestFailsTheSecondTimeOnRequest(t *testing.T) {
	marker := os.Getenv(markerVariable)
	if marker == "" {
		t.Skip("it is run by another test")
	}
	second := os.Getenv("GREENHUB_SEED_PROCESS") != "" && os.Mkdir(marker, 0o700) != nil
	if second {
		fmt.Println("a clue")
	}
	sim.Explore(t, func() error {
		if !second {
			return nil
		}
		return errors.New("the second run failed")
	}, sim.WithSeeds(1), sim.WithDoubleRun())
}

func TestDoubleRunShowsTheOutputOfTheRunThatFailed(t *testing.T) {
	if !monkey.Patched() {
		t.Skip("needs a patched build")
	}
	test := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestFailsTheSecondTimeOnRequest$", "-test.timeout=1m")
	// With one core the two runs are made in order.
	test.Env = append(os.Environ(), markerVariable+"="+filepath.Join(t.TempDir(), "ran"), "GOMAXPROCS=1", "GORACE=atexit_sleep_ms=0")
	output, _ := test.CombinedOutput() // The output says whether it failed.
	if !strings.Contains(string(output), "the second run failed") || strings.Count(string(output), "a clue") != 1 {
		t.Errorf("want the second run's error and output, and got:\n%s", output)
	}
}

const scenarioVariable = "GREENHUB_TEST_SCENARIO"

// TestAHostPrintsAndFailsOnRequest is what TestAFailurePrintsHostsLinesWithHostAndTime runs.
func TestAHostPrintsAndFailsOnRequest(t *testing.T) {
	scenario := os.Getenv(scenarioVariable)
	if scenario == "" {
		t.Skip("it is run by another test")
	}
	sim.Explore(t, func() error {
		db := sim.NewHost("db", nil)
		if scenario == "restart" {
			db.Restart()
		}
		fmt.Println("from main")
		return db.Do(func() error {
			for i := range 100 {
				time.Sleep(time.Second)
				fmt.Println("line", i)
			}
			return errors.New("db gave up")
		})
	}, sim.WithSeeds(1))
}

func TestAFailurePrintsHostsLinesWithHostAndTime(t *testing.T) {
	needPreemption(t)
	const first = "at 1s: db logs: line 0\n"
	for _, c := range []struct {
		scenario   string
		verbose    bool
		showsFirst bool
	}{{"calm", false, true}, {"restart", true, true}, {"restart", false, false}} {
		test := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestAHostPrintsAndFailsOnRequest$", "-test.timeout=1m", fmt.Sprint("-test.v=", c.verbose))
		test.Env = append(os.Environ(), scenarioVariable+"="+c.scenario, "GORACE=atexit_sleep_ms=0")
		said, _ := test.CombinedOutput() // The output says whether it failed.
		output := string(said)
		complete := strings.Contains(output, "from main\n") && strings.Contains(output, "db logs: line 99\n")
		if !complete || strings.Contains(output, first) != c.showsFirst || strings.Contains(output, "100 in all, which -v shows") == c.showsFirst {
			t.Errorf("%+v:\n%s", c, output)
		}
	}
}

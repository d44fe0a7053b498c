package sim

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sim/explore"
	simruntime "github.com/greenhub/greenhub/internal/sim/runtime"
)

// seedVariable makes Explore run only one seed.
const seedVariable = "GREENHUB_SEED"

// Explore is [Search] for go test. It ends the test at the first seed that fails
// or calls t.Error or t.Fatal, and prints the last events and the command that
// replays it. That command sets GREENHUB_SEED, which selects one seed.
//
// In a patched build on Linux each seed gets a process of its own, on every core, so
// that no global carries state from one to the next. Each such process runs the test
// again as far as this call, and the test that goes on sees nothing that main assigned.
func Explore(t testing.TB, main func() error, opts ...Option) {
	t.Helper()
	c, err := configure(opts)
	if err != nil {
		t.Fatal(err)
	}
	if text := os.Getenv(seedVariable); text != "" {
		replay, err := explore.ParseReplay(text)
		if err != nil {
			t.Fatalf("sim: %s=%v", seedVariable, err)
		}
		c.seeds = 1
		c.firstSeed = replay.Seed
		c.replayed = replay
	}
	if timed, ok := t.(interface{ Deadline() (time.Time, bool) }); ok {
		c.deadline, _ = timed.Deadline()
	}
	failedBefore := t.Failed()
	runHere := func(replay explore.Replay) outcome {
		return c.simulate(replay, main, func() bool { return !failedBefore && t.Failed() })
	}
	if test, ok := t.(*testing.T); ok && simruntime.Available() && core.CurrentHub() == nil {
		err = c.exploreInProcesses(test, runHere)
	} else {
		err = c.searchHere(runHere)
	}
	if t.Skipped() {
		t.SkipNow()
	}
	if failure, failed := errors.AsType[*Failure](err); failed {
		t.Fatalf("sim: %v\nreplay it with:\n\t%s", failure, replayCommand(t.Name(), failure.replay))
	} else if err != nil {
		t.Fatal(err)
	}
}

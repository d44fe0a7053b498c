package sim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/greenhub/greenhub/internal/sim/explore"
	"github.com/greenhub/greenhub/internal/sim/process"
)

// explorations counts each running test's calls of Explore.
var explorations sync.Map

// exploreInProcesses is search with a process for each seed. Called in such a process,
// it runs that one seed with runHere.
func (c *config) exploreInProcesses(t *testing.T, runHere runner) error {
	t.Helper()
	calls, known := explorations.LoadOrStore(t, new(atomic.Int64))
	if !known {
		t.Cleanup(func() { explorations.Delete(t) })
	}
	a := assignment{test: t.Name(), call: calls.(*atomic.Int64).Add(1)}
	if own, ok := ownAssignment(); ok {
		if a == own {
			c.serve(t, runHere)
		}
		return nil
	}

	// The trace waits for the processes to end, since each may create its file anew.
	var trace bytes.Buffer
	if c.traceTo != nil {
		defer func() { _, _ = trace.WriteTo(c.traceTo) }()
	}
	var last outcome
	skippedAll := true
	watch := func(o outcome) {
		repeated := o.replay.Seed == last.replay.Seed && o.output == last.output // as in a double run
		wanted := testing.Verbose() && o.err == nil                              // of a failure, the shrunk run's output is printed
		if wanted && !repeated {
			printOutput(t, o)
		}
		if c.traceTo != nil {
			for _, e := range o.Events {
				fmt.Fprintln(&trace, e)
			}
		}
		last = o
		skippedAll = skippedAll && o.skipped
	}
	runBeside := func(ctx context.Context, seed uint64) outcome { return a.run(ctx, c.replay(seed), testFlags(t)) }
	runAlone := func(replay explore.Replay) outcome { return a.run(context.Background(), replay, testFlags(t)) }
	final := c.search(watching(process.InOrder(c.runs, runBeside), watch), runAlone)

	failure, failed := errors.AsType[*Failure](final.err)
	if failed {
		printOutput(t, final)
		if errors.Is(failure, ErrNondeterministic) && last.output != final.output {
			printOutput(t, last)
		}
	}
	failedBesideOthers := failed && c.seeds > 1 && last.err != nil
	if failedBesideOthers && runAlone(c.replay(failure.Seed)).err == nil {
		failure.Err = fmt.Errorf("%w: it passes alone, so look for real files or ports that the test uses before Explore, and that other seeds' processes use too; beside them it failed with: %w",
			ErrNondeterministic, failure.Err)
	}
	err := c.export(final)
	if err == nil && skippedAll {
		t.Skip("every seed skipped the test")
	}
	return err
}

// hostLine matches a line that a host other than main has printed in a seed's process.
var hostLine = regexp.MustCompile(`(?m)step \d+ at \S+: \S+ logs: .*\n`)

// printOutput prints what a seed's process wrote. A failure after a fault shows the hosts' last
// lines itself, and there may be thousands before them.
func printOutput(t *testing.T, o outcome) {
	output := o.output
	lines := len(hostLine.FindAllStringIndex(output, -1))
	if lines > 0 && o.AtFailure.LeadUp != nil && !testing.Verbose() {
		output = fmt.Sprintf("(the hosts' lines, %d in all, which -v shows)\n", lines) + hostLine.ReplaceAllString(output, "")
	}
	if output != "" {
		_, _ = fmt.Fprintf(t.Output(), "seed %d wrote:\n%s", o.replay.Seed, output)
	}
}

// watching yields what outcomes does, and shows each to watch first.
func watching(outcomes iter.Seq[outcome], watch func(outcome)) iter.Seq[outcome] {
	return func(yield func(outcome) bool) {
		for o := range outcomes {
			watch(o)
			if !yield(o) {
				return
			}
		}
	}
}

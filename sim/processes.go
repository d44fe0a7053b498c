package sim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

// explorations counts each running test's calls of Explore.
var explorations sync.Map

// exploreInProcesses is search with a process for each seed. In such a process it runs that seed here.
func (c *config) exploreInProcesses(t *testing.T, here func(seed uint64) outcome) error {
	t.Helper()
	calls, known := explorations.LoadOrStore(t, new(atomic.Int64))
	if !known {
		t.Cleanup(func() { explorations.Delete(t) })
	}
	next := order{test: t.Name(), call: calls.(*atomic.Int64).Add(1)}
	if own, isSeeds := ownOrder(); isSeeds {
		if next.seed = own.seed; next == own {
			c.serve(t, func() outcome { return here(own.seed) })
		}
		return nil
	}

	// The trace waits for the processes to end, since each may create its file anew.
	var trace bytes.Buffer
	if c.traceTo != nil {
		defer func() { _, _ = trace.WriteTo(c.traceTo) }()
	}
	results, stop := c.startProcesses(t, next)
	defer stop()
	var last result
	skippedAll := true
	err := c.search(func(uint64) outcome {
		r := <-<-results
		if r.output != "" && (r.Outcome.err != nil || testing.Verbose()) && (r.seed != last.seed || r.output != last.output) {
			_, _ = fmt.Fprintf(t.Output(), "seed %d wrote:\n%s", r.seed, r.output)
		}
		for i := 0; c.traceTo != nil && i < len(r.Outcome.Events); i++ {
			fmt.Fprintln(&trace, r.Outcome.Events[i])
		}
		last, skippedAll = r, skippedAll && r.Skipped
		return r.Outcome
	})
	stop()
	if failure, failed := errors.AsType[*Failure](err); failed && c.seeds > 1 && last.Outcome.err != nil {
		if next.seed = failure.Seed; next.run(context.Background(), testFlags(t)).Outcome.err == nil {
			failure.Err = fmt.Errorf("%w: it passes alone, so look for real files or ports that the test uses before Explore, and that other seeds' processes use too; beside them it failed with: %w",
				ErrNondeterministic, failure.Err)
		}
	}
	if err == nil && skippedAll {
		t.Skip("every seed skipped the test")
	}
	return err
}

// startProcesses runs what search will ask for, on every core, and gives the results in that order.
func (c *config) startProcesses(t *testing.T, o order) (results chan chan result, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	results = make(chan chan result, runtime.GOMAXPROCS(0)-1)
	running.Go(func() {
		for seed := range c.runs {
			next := make(chan result, 1)
			select {
			case results <- next:
				running.Go(func() { next <- order{o.test, o.call, seed}.run(ctx, testFlags(t)) })
			case <-ctx.Done():
				return
			}
		}
	})
	return results, func() {
		cancel()
		running.Wait()
	}
}

// runs yields the seeds that search asks for.
func (c *config) runs(yield func(seed uint64) bool) {
	for i := range c.seeds {
		if seed := c.firstSeed + uint64(i); !yield(seed) || c.doubleRun && !yield(seed) {
			return
		}
	}
}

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

// exploreInProcesses is search with a process for each seed. Called in such a process,
// it runs that one seed with runHere.
func (c *config) exploreInProcesses(t *testing.T, runHere func(seed uint64) outcome) error {
	t.Helper()
	calls, known := explorations.LoadOrStore(t, new(atomic.Int64))
	if !known {
		t.Cleanup(func() { explorations.Delete(t) })
	}
	next := assignment{test: t.Name(), call: calls.(*atomic.Int64).Add(1)}
	if own, ok := ownAssignment(); ok {
		next.seed = own.seed
		if next == own {
			c.serve(t, func() outcome { return runHere(own.seed) })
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
		pending := <-results
		r := <-pending
		wanted := r.Outcome.err != nil || testing.Verbose()
		repeated := r.seed == last.seed && r.output == last.output // as in a double run
		if r.output != "" && wanted && !repeated {
			_, _ = fmt.Fprintf(t.Output(), "seed %d wrote:\n%s", r.seed, r.output)
		}
		if c.traceTo != nil {
			for _, e := range r.Outcome.Events {
				fmt.Fprintln(&trace, e)
			}
		}
		last = r
		skippedAll = skippedAll && r.Skipped
		return r.Outcome
	})
	stop()
	failure, failed := errors.AsType[*Failure](err)
	failedBesideOthers := failed && c.seeds > 1 && last.Outcome.err != nil
	if failedBesideOthers {
		next.seed = failure.Seed
		alone := next.run(context.Background(), testFlags(t))
		if alone.Outcome.err == nil {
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
func (c *config) startProcesses(t *testing.T, a assignment) (results chan chan result, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	results = make(chan chan result, runtime.GOMAXPROCS(0)-1)
	running.Go(func() {
		for seed := range c.runs {
			next := make(chan result, 1)
			select {
			case results <- next:
				running.Go(func() { next <- assignment{a.test, a.call, seed}.run(ctx, testFlags(t)) })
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
		seed := c.firstSeed + uint64(i)
		if !yield(seed) {
			return
		}
		if c.doubleRun && !yield(seed) {
			return
		}
	}
}

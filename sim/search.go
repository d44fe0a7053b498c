package sim

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/greenhub/greenhub/internal/sim/explore"
)

// ErrNondeterministic is the failure of a seed that ran in two different ways.
var ErrNondeterministic = errors.New("sim: one seed gave two different runs")

// Search calls [Run] with one seed after another, and returns a [*Failure] for
// the first that fails, or nil. The seeds share this process, so main must make its
// state afresh on each call. To shrink a failure, or to try it on the [Ext4Disk], Search makes
// further runs. The last is always the one that it reports.
func Search(main func() error, opts ...Option) error {
	c, err := configure(opts)
	if err != nil {
		return err
	}
	return c.searchHere(func(replay explore.Replay) outcome { return c.simulate(replay, main, never) })
}

// A runner makes one run.
type runner func(explore.Replay) outcome

// searchHere makes the runs one after another, in this process.
func (c *config) searchHere(run runner) error {
	outcomes := func(yield func(outcome) bool) {
		for seed := range c.runs {
			if !yield(run(c.replay(seed))) {
				return
			}
		}
	}
	ranAgain := false
	runAgain := func(replay explore.Replay) outcome {
		ranAgain = true
		c.traceTo = nil // the trace ends with the seed that failed
		return run(replay)
	}
	final := c.search(outcomes, runAgain)
	if ranAgain {
		run(final.replay) // the caller may look at what main assigned, which must be of the run that is reported
	}
	return c.export(final)
}

// runs yields the seeds in order, each twice for a double run.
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

// search judges the outcomes of runs. It returns the first that has failed, with a *Failure for its
// error, or else the last. run is for shrinking.
func (c *config) search(outcomes iter.Seq[outcome], run runner) (final outcome) {
	awaitsSecond := false
	for o := range outcomes {
		if !awaitsSecond {
			final = o
		}
		awaitsSecond = c.doubleRun && !awaitsSecond
		if awaitsSecond {
			continue
		}
		if failure := c.compareRuns(final, o); failure != nil {
			final.err = failure
			return final
		}
		if final.err != nil {
			shrunk, failure := c.explain(final, run)
			shrunk.err = failure
			return shrunk
		}
	}
	return final
}

// compareRuns returns the failure of a double run whose two runs differ, or else nil.
func (c *config) compareRuns(first, second outcome) *Failure {
	if !c.doubleRun || first.racedHere() {
		return nil
	}
	fail := func(err error, events []event) *Failure {
		return &Failure{Seed: first.replay.Seed, Err: err, Events: lastLines(events), replay: first.replay}
	}
	if shared, difference := compare(first.Events, second.Events); difference != nil {
		return fail(errors.Join(difference, first.err), shared)
	}
	if (first.err == nil) != (second.err == nil) {
		err := fmt.Errorf("%w, with the same events: one ended with %q and the other with %q", ErrNondeterministic, fmt.Sprint(first.err), fmt.Sprint(second.err))
		return fail(err, first.Events)
	}
	return nil
}

// compare returns the events that two runs begin with, and how they then differ. It leaves out what
// programs print, since that often has addresses and stacks, on which nothing depends.
func compare(first, second []event) (shared []event, difference error) {
	first = withoutLines(first)
	second = withoutLines(second)
	i := 0
	for i < len(first) && i < len(second) && first[i].sameAs(second[i]) {
		i++
	}
	if i == len(first) && i == len(second) {
		return first, nil
	}
	next := func(events []event) string {
		if i == len(events) {
			return "the end"
		}
		return events[i].String()
	}
	return first[:i], fmt.Errorf("%w; look for state from outside the run, and in an unpatched build for map order, package time or a plain goroutine:\n\tfirst:  %s\n\tsecond: %s",
		ErrNondeterministic, next(first), next(second))
}

func withoutLines(events []event) []event {
	return slices.DeleteFunc(slices.Clone(events), func(e event) bool { return e.Log })
}

// sameAs reports whether two events differ at most in how many lines came before them.
func (e event) sameAs(other event) bool {
	other.Number = e.Number
	return e == other
}

package sim

import (
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/greenhub/greenhub/internal/sim/explore"
)

// ErrNondeterministic is the failure of a seed that ran in two different ways.
var ErrNondeterministic = errors.New("sim: one seed gave two different runs")

// Failure is a seed whose run failed.
type Failure struct {
	Seed   uint64
	Err    error
	Events []string // the last before the failure, or before two runs parted

	// Under [WithPreemption] Err and Events are those of the shrunk run, and Steps is its switches
	// and faults, in order.
	Steps []string

	account string
	plan    *explore.Plan
}

// Error returns the seed, the error, and the steps of a shrunk run or else the events.
func (f *Failure) Error() string {
	if f.account != "" {
		return fmt.Sprintf("seed %d: %v\n%s", f.Seed, f.Err, f.account)
	}
	return fmt.Sprintf("seed %d: %v\nlast events:\n\t%s", f.Seed, f.Err, strings.Join(f.Events, "\n\t"))
}

// Unwrap returns Err.
func (f *Failure) Unwrap() error { return f.Err }

// Search calls [Run] with one seed after another, and returns a [*Failure] for
// the first that fails, or nil. The seeds share this process, so main must make its
// state afresh on each call.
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
	return c.export(c.search(outcomes, run))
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
	var failure *Failure
	awaitsSecond := false
	for o := range outcomes {
		if !awaitsSecond {
			final = o
		}
		awaitsSecond = c.doubleRun && !awaitsSecond
		if awaitsSecond {
			continue
		}
		if failure = c.judge(final, o); failure != nil {
			break
		}
	}
	if failure == nil {
		return final
	}
	if final.racedHere() {
		failure.account = unshrunkRace
	} else if final.Symptom != "" && !errors.Is(failure.Err, ErrNondeterministic) {
		final, failure = c.shrink(final, run)
	}
	final.err = failure
	return final
}

// shrink returns the shortest form of a failure. The plan of a replay is left as it is.
func (c *config) shrink(failed outcome, run runner) (outcome, *Failure) {
	shrunk := explore.Shrunk[outcome]{Run: failed, Plan: c.plan, Repeats: true}
	if c.plan == nil {
		shrunk = explore.Shrink(failed, func(plan explore.Plan) outcome { return run(explore.Replay{Seed: failed.seed, Plan: &plan}) })
	}
	o := shrunk.Run
	return o, &Failure{Seed: o.seed, Err: o.err, Events: lastLines(o.BeforeFailure), Steps: o.Story, account: shrunk.Account(), plan: shrunk.Plan}
}

// judge returns a seed's failure, or nil. second matters only in a double run.
func (c *config) judge(first, second outcome) *Failure {
	fail := func(err error, events []event) *Failure {
		return &Failure{Seed: first.seed, Err: err, Events: lastLines(events)}
	}
	err := first.err
	if c.doubleRun && !first.racedHere() {
		if shared, difference := compare(first.Events, second.Events); difference != nil {
			return fail(errors.Join(difference, err), shared)
		}
		if (err == nil) != (second.err == nil) {
			err = fmt.Errorf("%w, with the same events: one ended with %q and the other with %q", ErrNondeterministic, fmt.Sprint(err), fmt.Sprint(second.err))
			return fail(err, first.Events)
		}
	}
	if err != nil {
		return fail(err, first.BeforeFailure)
	}
	return nil
}

// compare returns the events that two runs begin with, and how they then differ.
func compare(first, second []event) (shared []event, difference error) {
	i := 0
	for i < len(first) && i < len(second) && first[i] == second[i] {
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

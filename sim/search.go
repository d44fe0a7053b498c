package sim

import (
	"errors"
	"fmt"
	"strings"
)

// ErrNondeterministic is the failure of a seed that ran in two different ways.
var ErrNondeterministic = errors.New("sim: one seed gave two different runs")

// Failure is a seed whose run failed.
type Failure struct {
	Seed   uint64
	Err    error
	Events []string // the last before the failure, or before two runs parted
}

// Error returns the seed, the error and the events.
func (f *Failure) Error() string {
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
	return c.search(func(seed uint64) outcome { return c.simulate(seed, main, never) })
}

// search tries the seeds in order.
func (c *config) search(run func(seed uint64) outcome) error {
	for i := range c.seeds {
		seed := c.firstSeed + uint64(i)
		first := run(seed)
		var second outcome
		if c.doubleRun {
			second = run(seed)
		}
		if err := c.judge(seed, first, second); err != nil || i == c.seeds-1 {
			first.err = err
			return c.export(first)
		}
	}
	return nil
}

// judge returns a seed's *Failure, or nil. second matters only in a double run.
func (c *config) judge(seed uint64, first, second outcome) error {
	err := first.err
	if c.doubleRun {
		if shared, difference := compare(first.Events, second.Events); difference != nil {
			return &Failure{seed, errors.Join(difference, err), lastLines(shared)}
		}
		if (err == nil) != (second.err == nil) {
			err = fmt.Errorf("%w, with the same events: one ended with %q and the other with %q", ErrNondeterministic, fmt.Sprint(err), fmt.Sprint(second.err))
			return &Failure{seed, err, lastLines(first.Events)}
		}
	}
	if err != nil {
		return &Failure{seed, err, lastLines(first.BeforeFailure)}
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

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
// the first that fails, or nil. main must make its state afresh on each call.
func Search(main func() error, opts ...Option) error {
	c, err := configure(opts)
	if err != nil {
		return err
	}
	return c.search(main, never)
}

// search also fails a seed during whose run testFailed turns true.
func (c *config) search(main func() error, testFailed func() bool) error {
	for i := range c.seeds {
		seed := c.firstSeed + uint64(i)
		trace, err := c.simulate(seed, main, testFailed)
		if c.doubleRun {
			again, againErr := c.simulate(seed, main, testFailed)
			if shared, difference := compare(trace.snapshot(), again.snapshot()); difference != nil {
				return &Failure{seed, errors.Join(difference, err), lastLines(shared)}
			}
			if (err == nil) != (againErr == nil) {
				err = fmt.Errorf("%w, with the same events: one ended with %q and the other with %q", ErrNondeterministic, fmt.Sprint(err), fmt.Sprint(againErr))
			}
		}
		if err != nil {
			return &Failure{seed, err, lastLines(trace.beforeFailure())}
		}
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
	return first[:i], fmt.Errorf("%w; look for map order, package time, a plain goroutine or state kept between runs:\n\tfirst:  %s\n\tsecond: %s",
		ErrNondeterministic, next(first), next(second))
}

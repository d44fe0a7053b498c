package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"time"
)

// options are the command's flags.
type options struct {
	full, check bool
	filter      string
	skip        string
	contenders  string
	profiles    string
	repeats     int           // 0 leaves it to the mode
	duration    time.Duration // likewise
	output      string
}

// A plan says what to measure, and how thoroughly.
type plan struct {
	cases    []benchCase
	rounds   int // of a service of weight 1
	duration time.Duration
	tiny     bool
	strict   bool // a missing program is a failure

	contenders *regexp.Regexp
	profiles   string // the directory for CPU profiles, if they are wanted
}

// chosen gives the entrants of a case that are to run.
func (p plan) chosen(c benchCase) []entrant {
	return slices.DeleteFunc(c.service.entrants(), func(e entrant) bool { return !p.contenders.MatchString(e.name) })
}

func (o options) plan() (plan, error) {
	p := plan{rounds: 5, duration: 50 * time.Millisecond}
	switch {
	case o.full && o.check:
		return p, errors.New("give -full or -check, not both")
	case o.repeats < 0 || o.duration < 0:
		return p, errors.New("-repeats and -duration must be positive")
	case o.full:
		p = plan{rounds: 11, duration: 100 * time.Millisecond}
	case o.check:
		p = plan{duration: 5 * time.Millisecond, tiny: true, strict: os.Getenv("CI") == "true"}
	}
	if o.duration > 0 {
		p.duration = o.duration
	}
	if o.repeats > 0 {
		p.rounds = o.repeats
	}

	var err error
	p.cases, err = o.cases()
	if err != nil {
		return p, err
	}
	p.contenders, err = regexp.Compile(o.contenders)
	if err != nil {
		return p, fmt.Errorf("-contenders: %w", err)
	}
	var names []string
	for _, c := range p.cases {
		for _, e := range c.service.entrants() {
			names = append(names, e.name)
		}
	}
	p.cases = slices.DeleteFunc(p.cases, func(c benchCase) bool { return len(p.chosen(c)) == 0 })
	if len(p.cases) == 0 {
		slices.Sort(names)
		return p, fmt.Errorf("-contenders %q matches none of %v", o.contenders, slices.Compact(names))
	}
	p.profiles = o.profiles
	if o.repeats > 0 {
		for i := range p.cases {
			if p.cases[i].weight > 0 { // memory can be measured only once
				p.cases[i].weight = 1
			}
		}
	}
	return p, nil
}

// cases returns the cases that the mode, -run and -skip select.
func (o options) cases() ([]benchCase, error) {
	filter, err := regexp.Compile(o.filter)
	if err != nil {
		return nil, fmt.Errorf("-run: %w", err)
	}
	quick := !o.full && !o.check && o.filter == ""
	cases := slices.DeleteFunc(allCases(), func(c benchCase) bool {
		tooSlow := quick && c.fullOnly
		return tooSlow || !filter.MatchString(c.name)
	})
	if len(cases) == 0 {
		return nil, fmt.Errorf("-run %q matches none of %v", o.filter, allCases())
	}
	if o.skip != "" {
		skip, err := regexp.Compile(o.skip)
		if err != nil {
			return nil, fmt.Errorf("-skip: %w", err)
		}
		cases = slices.DeleteFunc(cases, func(c benchCase) bool { return skip.MatchString(c.name) })
		if len(cases) == 0 {
			return nil, fmt.Errorf("-skip %q leaves no case", o.skip)
		}
	}
	return cases, nil
}

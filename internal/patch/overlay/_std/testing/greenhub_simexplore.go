package testing

import (
	"flag"
	"runtime"
	"slices"
	"time"
)

// greenhub explore has a test binary start a process for each seed of each test. The library
// finds the two methods below by asserting that *M has them, which compiles without the patch too.

var (
	greenSearch func(tests int) (search func(*T))

	greenOnlyTest   string
	greenDeadline   time.Time
	greenBeginsTest func() (deadline time.Time, end func())
)

// GreenhubSearch has each test, example and fuzz target replaced with a search. begin is told
// how many of them the flags select.
func (*M) GreenhubSearch(begin func(tests int) (search func(*T))) { greenSearch = begin }

// GreenhubRunOnly has only the named one run, between calls of begin and end. deadline is for T.Deadline.
func (*M) GreenhubRunOnly(test string, begin func() (deadline time.Time, end func())) {
	greenOnlyTest = test
	greenBeginsTest = begin
}

// greenBeginRun begins M.Run, and returns what is to end it.
func (m *M) greenBeginRun() (end func()) {
	switch {
	case greenOnlyTest != "":
		m.tests = slices.DeleteFunc(m.tests, func(t InternalTest) bool { return t.Name != greenOnlyTest })
		m.fuzzTargets = slices.DeleteFunc(m.fuzzTargets, func(f InternalFuzzTarget) bool { return f.Name != greenOnlyTest })
		m.examples = slices.DeleteFunc(m.examples, func(e InternalExample) bool { return e.Name != greenOnlyTest })
		greenDeadline, end = greenBeginsTest()
		return end
	case greenSearch != nil:
		m.greenReplaceTests()
	}
	return func() {}
}

// greenStartAlarm is startAlarm. A seed's process needs no alarm, since its simulation keeps the limit.
func (m *M) greenStartAlarm() (deadline time.Time) {
	if greenOnlyTest != "" {
		return greenDeadline
	}
	return m.startAlarm()
}

func (m *M) greenReplaceTests() {
	if !flag.Parsed() {
		flag.Parse()
	}
	for _, f := range m.fuzzTargets {
		m.tests = append(m.tests, InternalTest{Name: f.Name})
	}
	for _, e := range m.examples {
		m.tests = append(m.tests, InternalTest{Name: e.Name})
	}
	m.fuzzTargets = nil
	m.examples = nil
	selects := newMatcher(m.deps.MatchString, *match, "-test.run", *skip)
	selected := 0
	for _, t := range m.tests {
		if _, ok, _ := selects.fullName(nil, t.Name); ok {
			selected++
		}
	}
	search := greenSearch(selected)
	for i := range m.tests {
		m.tests[i].F = search
	}
}

// greenRunsAlone reports whether Parallel must do nothing, since the tests that t would run
// beside are outside its simulation.
func (t *T) greenRunsAlone() bool { return t.greenSimulated && greenOnlyTest == "" }

// greenFailing begins Fail.
func greenFailing() {
	if runtime.GreenSimulating() {
		runtime.GreenTestFails()
	}
}

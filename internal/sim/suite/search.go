package suite

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/internal/sim/explore"
	"github.com/greenhub/greenhub/internal/sim/process"
)

// progressInterval is the least time between a search's entries in the journal.
const progressInterval = 200 * time.Millisecond

// A searcher takes the place of a package's tests.
type searcher struct {
	Settings
	journal   journal
	deadline  time.Time // zero without a budget
	testsLeft int
}

func (s *searcher) begin(tests int) func(*testing.T) {
	if s.journal.file == nil { // TestMain may run the tests more than once
		var err error
		s.journal, err = openJournal(s.Journal)
		exitIf(err)
		if s.Budget > 0 {
			s.deadline = time.Now().Add(s.Budget)
		}
	}
	s.testsLeft = tests
	return func(t *testing.T) {
		search := &search{searcher: s, t: t, entry: Entry{Package: process.Package(), Test: t.Name(), State: Searching}}
		search.run()
	}
}

// nextDeadline gives a test an even share of what is left of the budget.
func (s *searcher) nextDeadline() time.Time {
	if s.deadline.IsZero() {
		return s.deadline
	}
	share := time.Until(s.deadline) / time.Duration(max(s.testsLeft, 1))
	s.testsLeft--
	return time.Now().Add(share)
}

// A search tries the seeds of one test.
type search struct {
	*searcher
	t       *testing.T
	entry   Entry
	written time.Time // when entry last went to the journal
	bugs    []*bug
	last    result
}

func (s *search) run() {
	s.writeEntry()
	if s.Replay != "" {
		s.replay()
	} else {
		s.trySeeds()
	}
	for _, b := range s.bugs {
		s.report(b)
	}
	s.conclude()
}

func (s *search) replay() {
	replay, err := explore.ParseReplay(s.Replay)
	exitIf(err) // the command has checked it
	r := s.start(s.t.Context(), s.t.Name(), replay)
	s.take(r)
	switch {
	case len(s.bugs) > 0 && replay.Plan != nil:
		s.bugs[0].shrunk = &explore.Shrunk[result]{Run: r, Plan: replay.Plan, Repeats: true}
	case !r.failed() && !r.skipped && r.NotSimulated == "":
		s.print(r.output)
	}
}

func (s *search) trySeeds() {
	run := func(ctx context.Context, seed uint64) result {
		return s.start(ctx, s.t.Name(), explore.Replay{Seed: seed})
	}
	for r := range process.InOrder(s.seeds(s.nextDeadline()), run) {
		if !s.take(r) {
			return
		}
		if time.Since(s.written) > progressInterval {
			s.writeEntry()
		}
	}
}

// take counts a result, and reports whether the search goes on.
func (s *search) take(r result) bool {
	s.last = r
	s.entry.Seeds++
	switch {
	case r.NotSimulated != "":
		s.entry.Reason = r.NotSimulated
		return false
	case r.failed():
		s.entry.Failures++
		s.file(r)
		return s.KeepGoing
	}
	return !s.skippedAtOnce()
}

func (s *search) skippedAtOnce() bool { return s.entry.Seeds == 1 && s.last.skipped }

// file adds a failure to the bug that has its symptom.
func (s *search) file(r result) {
	i := slices.IndexFunc(s.bugs, func(b *bug) bool { return b.shortest.Symptom == r.Symptom })
	if i < 0 {
		i = len(s.bugs)
		s.bugs = append(s.bugs, &bug{shortest: r})
	}
	s.bugs[i].add(r)
}

func (s *search) conclude() {
	s.t.Attr("seeds", strconv.Itoa(s.entry.Seeds))
	switch {
	case len(s.bugs) > 0:
		s.entry.State = Failed
		s.t.Fail()
	case s.entry.Reason != "":
		s.entry.State = NotSimulated
		s.t.Attr("not-simulated", s.entry.Reason)
		s.print(s.last.output)
		s.print(s.last.Failure)
		s.print("not simulated: " + s.entry.Reason)
	case s.skippedAtOnce():
		s.entry.State = Skipped
		s.print(s.last.output)
	case s.entry.Seeds == 0:
		s.entry.State = Skipped
		s.print("this shard has none of the seeds")
	default:
		s.entry.State = Passed
	}
	s.writeEntry()
	if s.entry.State == NotSimulated || s.entry.State == Skipped {
		s.t.SkipNow()
	}
}

func (s *search) writeEntry() {
	s.written = time.Now()
	if err := s.journal.write(s.entry); err != nil {
		s.t.Fatal("greenhub explore:", err)
	}
}

// print adds lines to the test's log, with no place in our own source before them.
func (s *search) print(text string) {
	if text != "" {
		_, _ = fmt.Fprintln(s.t.Output(), strings.TrimSuffix(text, "\n")) // That writer cannot fail.
	}
}

package suite

import (
	"context"
	"fmt"
	"os"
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
	journal journal
	left    budget
}

func (s *searcher) begin(tests int) func(*testing.T) {
	if s.journal.file == nil { // TestMain may run the tests more than once
		var err error
		s.journal, err = openJournal(s.Journal)
		exitIf(err)
	}
	earlier, err := os.ReadFile(s.Journal)
	exitIf(err)
	s.left = budget{s.Budget, s.Tests}
	for e := range Entries(earlier) {
		if e.State != Searching {
			s.left.spend(e.Took)
		}
	}
	s.left.tests = max(s.left.tests, tests)
	return func(t *testing.T) {
		search := &search{searcher: s, t: t, begun: time.Now(), entry: Entry{Package: process.Package(), Test: t.Name(), State: Searching}}
		search.run()
	}
}

// A search tries the seeds of one test.
type search struct {
	*searcher
	t       *testing.T
	begun   time.Time
	entry   Entry
	written time.Time // when entry last went to the journal
	bugs    []*bug
	last    result
}

func (s *search) run() {
	s.writeEntry()
	switch {
	case s.CountOnly:
	case s.Replay != "":
		s.replay()
	default:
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
	case r.passed():
		s.print(r.output)
	}
}

func (s *search) trySeeds() {
	run := func(ctx context.Context, seed uint64) result {
		return s.start(ctx, s.t.Name(), explore.Replay{Seed: seed})
	}
	var deadline time.Time
	if s.Budget > 0 {
		deadline = s.begun.Add(s.left.share())
	}
	for r := range process.InOrder(s.seeds(deadline), run) {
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
	s.entry.Took = time.Since(s.begun)
	s.left.spend(s.entry.Took)
	s.writeEntry()
	if s.entry.State == NotSimulated || s.entry.State == Skipped {
		s.t.SkipNow()
	}
}

func (s *search) writeEntry() {
	s.written = time.Now()
	exitIf(s.journal.write(s.entry))
}

// print adds lines to the test's log, with no place in our own source before them.
func (s *search) print(text string) {
	if text != "" {
		_, _ = fmt.Fprintln(s.t.Output(), strings.TrimSuffix(text, "\n")) // That writer cannot fail.
	}
}

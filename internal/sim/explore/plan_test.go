package explore

import (
	"flag"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

var anyStep = rapid.Custom(func(t *rapid.T) Step {
	s := Step{
		Thread: rapid.Uint32().Draw(t, "thread"),
		Count:  rapid.Uint32().Draw(t, "count"),
		Action: rapid.SampledFrom([]action{switchThread, fireTimer, meetFault}).Draw(t, "action"),
	}
	if s.Action == switchThread {
		s.Target = rapid.Uint32().Draw(t, "target")
	}
	return s
})

func TestReplaySurvivesItsText(t *testing.T) {
	shellWord := regexp.MustCompile(`^[\w:.,+/-]+$`)
	rapid.Check(t, func(t *rapid.T) {
		replay := Replay{Seed: rapid.Uint64().Draw(t, "seed"), Ext4: rapid.Bool().Draw(t, "ext4")}
		if rapid.Bool().Draw(t, "has faults") {
			numbers := rapid.SliceOfDistinct(rapid.IntRange(1, 20), rapid.ID).Draw(t, "faults")
			replay.Faults = new(append(Faults{}, slices.Sorted(slices.Values(numbers))...))
		}
		if rapid.Bool().Draw(t, "planned") {
			replay.Plan = new(append(Plan(nil), rapid.SliceOf(anyStep).Draw(t, "plan")...))
		}
		text := replay.String()
		if !shellWord.MatchString(text) {
			t.Fatalf("%q needs quotes", text)
		}
		if got, err := ParseReplay(text); err != nil || !reflect.DeepEqual(got, replay) {
			t.Fatalf("ParseReplay(%q) = %v, %v", text, got, err)
		}
	})
}

func TestBadReplayIsRefused(t *testing.T) {
	for _, text := range []string{
		"", "x", "-1", "1.5", " 1", "18446744073709551616", ":plain", "1:", "1:plain,", "1:plain,a.1.T", "1:a.1", "1:a.1.b.c",
		"1:a.1.T,", "1:a..T", "1:A.1.T", "1:a.b.T", "1:a.-1.T", "1:a.1.X", "1:a.4294967296.T", "1:zzzzzzz.1.T", "1:a.1.T:b.1.T",
		"1+", "1+2,1", "1+1,2", "1+3-2", "1+1-", "1+none,1", "1+1+2", "1+1-99999999999", "1/ext3", "1+1/ext4", "1:plain+1",
	} {
		_, err := ParseReplay(text)
		if err == nil || !strings.Contains(err.Error(), strconv.Quote(text)) {
			t.Errorf("ParseReplay(%q) gives %v, want an error that quotes it", text, err)
		}
	}
}

func TestFollowerTakesOnlyItsSteps(t *testing.T) {
	running, oldest, target := &thread{name: 1}, &thread{name: 2}, &thread{name: 3}
	f := newFollower(Plan{{1, 4, switchThread, 3}, {1, 8, fireTimer, 0}, {1, 2, meetFault, 0}})
	choose := func(count uint32, candidates ...*thread) *thread {
		return f.chooses(choice{Step{Thread: 1, Count: count}, running, true, running, candidates})
	}
	if choose(4, oldest, target) != target {
		t.Error("the planned switch was not made")
	}
	if choose(4, oldest) != oldest {
		t.Error("the goroutine was not paused, although another is ready")
	}
	if choose(8, oldest, target) != running {
		t.Error("a late timer's moment had a switch")
	}
	if !f.delays(Step{1, 8, fireTimer, 0}) || f.delays(Step{1, 4, fireTimer, 0}) {
		t.Error("the timer was not late at the planned moment alone")
	}
	if !f.allows(Step{1, 2, meetFault, 0}, false) || f.allows(Step{1, 3, meetFault, 0}, true) {
		t.Error("chance overruled the plan")
	}
}

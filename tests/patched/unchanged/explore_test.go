//go:build linux && !basepatch

package unchanged

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	simruntime "github.com/greenhub/greenhub/internal/sim/runtime"
	"github.com/greenhub/greenhub/internal/sim/suite"
)

// explore runs this binary as the command would, which spares a build. It returns each test's last entry.
func explore(t *testing.T, settings suite.Settings, args ...string) (entries map[string]suite.Entry, output string) {
	t.Helper()
	if !simruntime.Available() {
		t.Skip("needs a patched build")
	}
	settings.FirstSeed = 1
	settings.Shards = 1
	settings.StepLimit = 3000
	settings.TimeLimit = time.Minute
	settings.Journal = filepath.Join(t.TempDir(), "journal")
	check(os.WriteFile(settings.Journal, nil, 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	binary := exec.CommandContext(ctx, os.Args[0], append([]string{"-test.v", "-test.skip=^TestUnderExplore"}, args...)...)
	binary.Env = append(os.Environ(), suite.SettingsVariable+"="+settings.Encode())
	printed, _ := binary.CombinedOutput() // The journal says how each test has fared.
	t.Logf("%s", printed)
	entries = map[string]suite.Entry{}
	for e := range suite.Entries(must(os.ReadFile(settings.Journal))) {
		entries[e.Test] = e
	}
	return entries, string(printed)
}

func contains(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("no %q in %q", want, text)
	}
}

func TestUnderExploreSoundTestsPass(t *testing.T) {
	const sound = 18
	entries, _ := explore(t, suite.Settings{Seeds: 4})
	passed := 0
	for name, e := range entries {
		if e.State == suite.Passed {
			passed++
		} else {
			equal(t, name, e.State, suite.Skipped)
		}
	}
	equal(t, "tests passed", passed, sound)
}

func TestUnderExploreReasonsNameTheCause(t *testing.T) {
	reasons := map[string]string{
		"TestStartsAProcess":        "cannot make exec.(*Cmd).Run at faulty_test.go:",
		"TestAsksForItsUsage":       "cannot make unix.Getrusage at faulty_test.go:",
		"TestStartsAHub":            "cannot make hub.Run at faulty_test.go:",
		"TestExploresByItself":      "cannot make sim.Explore at faulty_test.go:",
		"TestLooksForItsExecutable": "after os.Executable at faulty_test.go:",
		"TestIsBusyForASecond":      "with a timer yet to fire; raise -steps",
		"TestAwaitsAFinalizer":      "after runtime.GC at faulty_test.go:",
	}
	entries, _ := explore(t, suite.Settings{Seeds: 4}, "-faulty", "-test.run="+strings.Join(slices.Collect(maps.Keys(reasons)), "|"))
	for name, reason := range reasons {
		equal(t, name, entries[name].State, suite.NotSimulated)
		contains(t, entries[name].Reason, reason)
	}
}

func TestUnderExploreBugsAreNotHidden(t *testing.T) {
	entries, output := explore(t, suite.Settings{Seeds: 200}, "-faulty", "-main=try a call", "-test.run=LosesAnUpdate")
	for _, name := range []string{"TestLosesAnUpdate", "TestLosesAnUpdateAfterACollection", "TestBubbleLosesAnUpdate"} {
		equal(t, name, entries[name].State, suite.Failed)
	}
	equal(t, "failures that replay", strings.Count(output, "each goroutine runs until it waits, except that"), 3)

	_, output = explore(t, suite.Settings{Seeds: 1}, "-faulty", "-test.run=TestBubbleReportsDeadlock")
	contains(t, output, "panic: deadlock: all goroutines in bubble are blocked")
}

func TestUnderExploreTestMainHasItsSay(t *testing.T) {
	entries, _ := explore(t, suite.Settings{Seeds: 1}, "-main=exit early")
	equal(t, "tests explored", len(entries), 0)

	entries, output := explore(t, suite.Settings{Seeds: 1}, "-main=fail afterwards", "-test.run=Example_output")
	equal(t, "the state", entries["Example_output"].State, suite.Failed)
	contains(t, output, "os.Exit(3) was called")
}

func TestUnderExploreArgumentsArriveAsGiven(t *testing.T) {
	_, output := explore(t, suite.Settings{Replay: "1"}, "-test.run", "TestPrintsItsArguments", "-faulty", "-word", "a", "-word=b", "c")
	contains(t, output, "given [a b] [c]")
}

func TestUnderExploreInitialisationFollowsTheSeed(t *testing.T) {
	drawn := func(seed string) []string {
		_, output := explore(t, suite.Settings{Replay: seed}, "-faulty", "-test.run=TestPrintsWhatInitialisationDrew")
		return regexp.MustCompile(`drew \[(\w+) (\w+) (\w+)\]`).FindStringSubmatch(output)
	}
	first, again, other := drawn("1"), drawn("1"), drawn("2")
	for i, source := range []string{"math/rand", "math/rand/v2", "crypto/rand"} {
		equal(t, source+" with the same seed", again[i+1], first[i+1])
		equal(t, source+" differs with another", other[i+1] != first[i+1], true)
	}
}

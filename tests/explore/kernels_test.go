//go:build linux

package explore

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/monkey"
)

const kernelsPackage = "./testdata/kernels"

// A kernel is what the command must say of one bug.
type kernel struct {
	name    string
	verdict string
	fewest  int    // switches and faults
	tells   string // a pattern for some of the report
}

var kernels = []kernel{
	{"LostUpdate", "failure", 1, `\(from atomics_test.go:14\) is paused before atomic Int64.Store at atomics_test.go:20`},
	{"ThreeSwitches", "failure", 3, `half of a write`},
	{"LongRun", "failure", 1, `overflowed`},
	{"TimeSlice", "failure", 0, `overflowed`},
	{"EarlyFlag", "panic", 1, `nil pointer`},
	{"DoubleCreate", "failure", 1, `before Map.LoadOrStore`},
	{"DoubleClose", "panic", 1, `before a close at channels_test.go:24`},
	{"DroppedWake", "deadlock", 1, `\[chan receive\]`},
	{"SelectOrder", "failure", 1, `was dropped`},
	{"FirstAnswer", "leak", 0, `needs no switch or fault`},
	{"CancelledSend", "leak", 1, `\[select\]`},
	{"SendUnderLock", "deadlock", 1, `\[chan send\]`},
	{"LockOrder", "deadlock", 1, `before Mutex.Lock at locks_test.go:11`},
	{"RecursiveRead", "deadlock", 1, `before RWMutex.RLock`},
	{"StaleCheck", "failure", 1, `overdrawn`},
	{"KeptLock", "leak", 2, `\[sync.Mutex.Lock\]`},
	{"LostSignal", "deadlock", 1, `\[sync.Cond.Wait\]`},
	{"StolenItem", "panic", 1, `out of range`},
	{"EarlyDone", "failure", 1, `Wait returned before`},
	{"Init", "failure", 1, `from main_test.go:24`},
	{"TestMain", "failure", 1, `not loaded`},
	{"ShortRead", "failure", 1, `meets a (short read|write that is sent in pieces) at network_test.go`},
	{"Bystander", "leak", 2, `a late timer[^\n]*(_test.go:\d+|ready to run)\n`},
	{"SleepForSender", "failure", 2, `a late timer: 1ms`},
	{"AbandonedSender", "leak", 2, `from a timer`},
	{"StoppedTooLate", "panic", 2, `close of closed channel`},
}

func TestKernels(t *testing.T) {
	testkit.Slow(t, "compiles a patched standard library")
	if monkey.Patched() {
		t.Skip("the build is patched already")
	}
	command := filepath.Join(t.TempDir(), "greenhub")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", command, "../../cmd/greenhub").CombinedOutput(); err != nil {
		t.Fatalf("building the command: %v\n%s", err, output)
	}

	bugs := explore(t, command, "-seeds=1000", "-run=^TestBug", kernelsPackage)
	if len(bugs) != len(kernels) {
		t.Errorf("%d kernels ran, want %d", len(bugs), len(kernels))
	}
	for _, k := range kernels {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			found := bugs["TestBug"+k.name]
			k.check(t, found)
			checkReplay(t, command, "TestBug"+k.name, found)
		})
	}

	t.Run("twins", func(t *testing.T) {
		checkPassed(t, len(kernels), explore(t, command, "-seeds=20", "-run=^TestFixed", kernelsPackage))
	})
	t.Run("left running", func(t *testing.T) {
		checkPassed(t, 6, explore(t, command, "-seeds=8", "-run=^TestIdle", kernelsPackage))
		checkPassed(t, 1, explore(t, command, "-seeds=1", "-run=^TestBusy", kernelsPackage))
	})
}

var storyLine = regexp.MustCompile(`(?m)^ +\d+\. `)

func (k kernel) check(t *testing.T, r result) {
	if r.action != "fail" || !strings.HasPrefix(r.attributes["symptom"], k.verdict+" at ") {
		t.Fatalf("the verdict is not %q:\n%s", k.verdict, r.output)
	}
	if steps := len(storyLine.FindAllString(r.output, -1)); steps != k.fewest {
		t.Errorf("it has %d steps, want %d:\n%s", steps, k.fewest, r.output)
	}
	if !regexp.MustCompile(k.tells).MatchString(r.output) {
		t.Errorf("nothing matches %s in:\n%s", k.tells, r.output)
	}
}

// checkReplay runs the printed command, whose report must be the same to the letter.
func checkReplay(t *testing.T, command, test string, found result) {
	_, args, ok := strings.Cut(found.attributes["replay"], "go tool greenhub explore ")
	if !ok {
		t.Fatalf("no replay command in:\n%s", found.output)
	}
	again := explore(t, command, strings.Fields(strings.ReplaceAll(args, "'", ""))...)[test]
	if again.action != "fail" || again.output != found.output {
		t.Errorf("the search gave:\n%s\nand its replay:\n%s", found.output, again.output)
	}
}

func checkPassed(t *testing.T, count int, results map[string]result) {
	if len(results) != count {
		t.Errorf("%d tests ran, want %d", len(results), count)
	}
	for test, r := range results {
		if r.action != "pass" {
			t.Errorf("%s did not pass:\n%s", test, r.output)
		}
	}
}

// A result is what -json says of one test.
type result struct {
	action     string
	output     string // without the lines that package testing prints around it
	attributes map[string]string
}

// explore runs the command, and returns its results by test.
func explore(t *testing.T, command string, args ...string) map[string]result {
	ctx, cancel := context.WithTimeout(t.Context(), 9*time.Minute) // a first run compiles the standard library
	defer cancel()
	flags := []string{"explore", "-json", "-vet=off"}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags = append(flags, "-race")
	}
	var messages bytes.Buffer
	cmd := exec.CommandContext(ctx, command, append(flags, args...)...)
	cmd.Stderr = &messages
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	results, malformed := parseEvents(output)
	if len(results) == 0 || malformed != nil || ctx.Err() != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, errors.Join(err, malformed), output, &messages)
	}
	return results
}

func parseEvents(output []byte) (map[string]result, error) {
	results := map[string]result{}
	for line := range bytes.Lines(output) {
		var event struct{ Action, Test, Output, Key, Value string }
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, err
		}
		if event.Test == "" {
			continue
		}
		r := results[event.Test]
		switch event.Action {
		case "run":
			r.attributes = map[string]string{}
		case "attr":
			r.attributes[event.Key] = event.Value
		case "output":
			if strings.HasPrefix(event.Output, " ") {
				r.output += event.Output
			}
		default:
			r.action = event.Action
		}
		results[event.Test] = r
	}
	return results, nil
}

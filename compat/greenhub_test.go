//go:build linux

package compat

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/greenhub/greenhub/monkey"
)

// skipIfPatched is for a test that only runs commands. They do the same however it was built.
func skipIfPatched(t *testing.T) {
	t.Helper()
	if monkey.Patched() {
		t.Skip("it makes builds of its own, and go test runs it")
	}
}

// runGo returns what a go command that must succeed prints.
func runGo(t *testing.T, args ...string) []byte {
	t.Helper()
	var complaints bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, output, &complaints)
	}
	return output
}

// greenhub is the path of the command.
type greenhub string

// buildGreenhub returns this module's tool, from Go's build cache. To run it by "go tool"
// would build it, and a plain standard library, once more for each toolchain.
func buildGreenhub(t *testing.T) greenhub {
	t.Helper()
	skipIfPatched(t)
	return greenhub(bytes.TrimSpace(runGo(t, "tool", "-n", "greenhub")))
}

// report is the outcome of a test run.
type report struct {
	passed, failed []string // top-level tests and examples, once for each package that has them
	err            error    // of the command
	log            string
}

// test runs "greenhub test" in dir, with env added to the environment. It uses -race
// unless args say otherwise: each new variant compiles the standard library again.
func (g greenhub) test(t *testing.T, dir string, env []string, args ...string) (r report) {
	t.Helper()
	args = append([]string{"test", "-race", "-vet=off", "-json", "-count=1", "-timeout=5m"}, args...)
	var log strings.Builder
	cmd := exec.CommandContext(t.Context(), string(g), args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &log
	output, err := cmd.Output()
	for line := range bytes.Lines(output) {
		var event struct{ Action, Test, Output string }
		if err := json.Unmarshal(line, &event); err != nil {
			t.Fatalf("%s printed %q: %v", cmd, line, err)
		}
		log.WriteString(event.Output)
		if event.Test == "" || strings.Contains(event.Test, "/") {
			continue
		}
		switch event.Action {
		case "pass":
			r.passed = append(r.passed, event.Test)
		case "fail":
			r.failed = append(r.failed, event.Test)
		}
	}
	r.err, r.log = err, log.String()
	return r
}

// require fails t unless the run succeeded with exactly that many passes.
func (r report) require(t *testing.T, passes int) {
	t.Helper()
	if r.err != nil || len(r.passed) != passes {
		t.Fatalf("%d tests passed, want %d; failed: %v; command: %v\n%s", len(r.passed), passes, r.failed, r.err, r.log)
	}
}

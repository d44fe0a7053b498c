//go:build linux && race

package race

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/internal/sim/suite"
	"github.com/greenhub/greenhub/monkey"
)

// subjectVariable is set for the tests that others run in a new process.
const subjectVariable = "GREENHUB_TEST_SUBJECT"

func needPatch(t *testing.T) {
	t.Helper()
	if !monkey.Patched() {
		t.Skip("needs a patched build")
	}
}

// subject returns what the test that started this process asks for.
func subject(t *testing.T) string {
	t.Helper()
	name := os.Getenv(subjectVariable)
	if name == "" {
		t.Skip("it is run by another test")
	}
	return name
}

// runSubject runs one test in a new process.
func runSubject(t *testing.T, test, name string, environment ...string) (output string, passed bool) {
	t.Helper()
	needPatch(t)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, os.Args[0], "-test.v", "-test.run=^"+test+"$")
	cmd.Env = append(os.Environ(), subjectVariable+"="+name, "GORACE=atexit_sleep_ms=0")
	cmd.Env = append(cmd.Env, environment...)
	printed, err := cmd.CombinedOutput()
	return string(printed), err == nil
}

// exploreSubject is runSubject as greenhub explore does it. replay may be empty.
func exploreSubject(t *testing.T, test, name, replay string) (output string, passed bool) {
	t.Helper()
	journal := filepath.Join(t.TempDir(), "journal")
	check(os.WriteFile(journal, nil, 0o600))
	settings := suite.Settings{Seeds: 12, FirstSeed: 1, Shards: 1, Replay: replay, StepLimit: 1_000_000, Journal: journal}
	return runSubject(t, test, name, suite.SettingsVariable+"="+settings.Encode())
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

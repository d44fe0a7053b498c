package testkit

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// childVariable holds the name of the test that a child process was started for.
const childVariable = "GREENHUB_TEST_CHILD"

// emulatorVariable holds what "go test -exec" was given, which a child needs too.
const emulatorVariable = "GREENHUB_TEST_EMULATOR"

// InChild runs the calling test or subtest again, alone in a child process, so
// that it can change limits, send signals or count what the process holds. In
// the child it returns true. In the parent it waits, gives t the child's
// verdict and returns false:
//
//	if !testkit.InChild(t) {
//		return
//	}
func InChild(t *testing.T) bool {
	t.Helper()
	if startedFor(t) {
		return true
	}
	output, err := runChild(t)
	switch {
	case err != nil:
		t.Fatalf("child process: %v\n%s", err, output)
	case strings.Contains(output, "--- SKIP: "+t.Name()+" ("):
		t.Skipf("child process skipped:\n%s", output)
	case !strings.Contains(output, "--- PASS: "+t.Name()+" ("):
		t.Fatalf("child process ended without finishing the test:\n%s", output)
	case testing.Verbose():
		t.Logf("child process:\n%s", output)
	}
	return false
}

// startedFor reports whether this process is the child for t or for a test above it.
func startedFor(t *testing.T) bool {
	name := os.Getenv(childVariable)
	return name != "" && strings.HasPrefix(t.Name()+"/", name+"/")
}

func runChild(t *testing.T) (output string, err error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	args := append(strings.Fields(os.Getenv(emulatorVariable)), self,
		"-test.run="+exactPattern(t.Name()), "-test.v", "-test.timeout="+childLimit.String())
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	// The race detector would otherwise sleep for a second on exit.
	cmd.Env = append(os.Environ(), childVariable+"="+t.Name(), "GORACE=atexit_sleep_ms=0 "+os.Getenv("GORACE"))
	combined, err := cmd.CombinedOutput()
	return string(combined), err
}

// childLimit is below hangLimit so that a hung child's stacks are the ones shown.
const childLimit = hangLimit * 9 / 10

// exactPattern returns the -run pattern for one test, which has a part for each level.
func exactPattern(name string) string {
	levels := strings.Split(name, "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	return strings.Join(levels, "/")
}

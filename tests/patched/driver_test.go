//go:build linux

package patched

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/monkey"
)

const (
	headline = "TestHTTP2SharesAMapWithoutALock"
	nextGo   = "go1.27.3"
)

func TestPatched(t *testing.T) {
	testkit.Slow(t, "compiles a patched standard library")
	driveOnBothPatches(t, nil)
}

// A downloaded toolchain lies in the module cache, where go refuses overlays.
func TestPatchedOnNextGo(t *testing.T) {
	testkit.Slow(t, "downloads and compiles another Go")
	if output := driveOnBothPatches(t, []string{"GOTOOLCHAIN=" + nextGo}); !strings.Contains(output, "built by "+nextGo) {
		t.Errorf("%s was not used:\n%s", nextGo, output)
	}
}

// The patch reads the compiler's record of a function's defers. Only an optimised build without
// the race detector has one, and the others have frames of their own.
func TestDeferredCallsAreFoundInEveryBuild(t *testing.T) {
	testkit.Slow(t, "compiles a patched standard library in six ways")
	for version, env := range map[string][]string{runtime.Version(): nil, nextGo: {"GOTOOLCHAIN=" + nextGo}} {
		for _, flags := range [][]string{{"-race=false"}, {"-race"}, {"-race=false", "-gcflags=all=-N -l"}} {
			output := greenhub(t, env, "run", append(flags, "./testdata/defers")...)
			if strings.Contains(output, "wrong") || !strings.Contains(output, version+" checked") {
				t.Errorf("%s with %s:\n%s", version, flags, output)
			}
		}
	}
}

func TestWholeProgram(t *testing.T) {
	testkit.Slow(t, "compiles a patched standard library")
	output := greenhub(t, nil, "run", "./testdata/whole")
	for _, want := range []string{
		"is in the hub: true\n", "goleak finds it: true\n", "leaks after its end: <nil>\n", "goroutines: 1\n", "nobody read this",
	} {
		if !strings.Contains(output, want) {
			t.Errorf("no %q in:\n%s", want, output)
		}
	}
	// The race detector sleeps for a second as the program exits.
	if strings.Contains(output, "stalled its hub") {
		t.Errorf("a stall was reported:\n%s", output)
	}
}

// driveOnBothPatches returns the output of both runs.
func driveOnBothPatches(t *testing.T, env []string) string {
	base := drive(t, env, "basepatch")
	contains(t, base, "--- PASS: TestThisIsTheBasePatch ")
	simulation := drive(t, env, "")
	contains(t, simulation, "--- PASS: TestSimulatedTime ")
	return base + simulation
}

// drive runs this package's tests through the greenhub command.
func drive(t *testing.T, env []string, tags string) string {
	output := greenhub(t, env, "test", "-tags="+tags, "-v", "-count=1", "-timeout=3m", ".")
	if !strings.Contains(output, "--- PASS: "+headline+" ") {
		t.Fatalf("the patched tests did not run:\n%s", output)
	}
	t.Logf("%d patched tests passed", strings.Count(output, "\n--- PASS"))
	return output
}

// greenhub returns the output of a command that must succeed.
func greenhub(t *testing.T, env []string, verb string, args ...string) string {
	if monkey.Patched() {
		t.Skip("the build is patched already")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 9*time.Minute) // a first run compiles the standard library
	defer cancel()
	command := filepath.Join(t.TempDir(), "greenhub")
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", command, "../../cmd/greenhub").CombinedOutput(); err != nil {
		t.Fatalf("building the command: %v\n%s", err, output)
	}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = slices.Insert(args, 0, "-race")
	}
	test := exec.CommandContext(ctx, command, slices.Insert(args, 0, verb)...)
	test.Env = append(os.Environ(), env...)
	test.WaitDelay = time.Second
	output, err := test.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", test, err, output)
	}
	return string(output)
}

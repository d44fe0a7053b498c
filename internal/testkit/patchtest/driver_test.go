//go:build linux

package patchtest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/monkey"
)

const headline = "TestHTTP2SharesAMapWithoutALock"

func TestPatched(t *testing.T) {
	testkit.Slow(t, "compiles a patched standard library")
	drive(t, nil)
}

// A downloaded toolchain lies in the module cache, where go refuses overlays.
func TestPatchedOnNextGo(t *testing.T) {
	testkit.Slow(t, "downloads and compiles another Go")
	const next = "go1.27.3"
	if output := drive(t, []string{"GOTOOLCHAIN=" + next}, "-run="+headline); !strings.Contains(output, "built by "+next) {
		t.Errorf("%s was not used:\n%s", next, output)
	}
}

// drive runs this package's tests through the greenhub command.
func drive(t *testing.T, env []string, flags ...string) string {
	if monkey.Patched() {
		t.Skip("the build is patched already")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 9*time.Minute) // a first run compiles the standard library
	defer cancel()
	command := filepath.Join(t.TempDir(), "greenhub")
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", command, "../../../cmd/greenhub").CombinedOutput(); err != nil {
		t.Fatalf("building the command: %v\n%s", err, output)
	}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags = append(flags, "-race")
	}
	test := exec.CommandContext(ctx, command, slices.Concat([]string{"test", "-v", "-count=1", "-timeout=3m"}, flags, []string{"."})...)
	test.Env = append(os.Environ(), env...)
	test.WaitDelay = time.Second
	raw, err := test.CombinedOutput()
	output := string(raw)
	if err != nil || !strings.Contains(output, "--- PASS: "+headline+" ") {
		t.Fatalf("%s: %v\n%s", test, err, output)
	}
	t.Logf("%d patched tests passed", strings.Count(output, "\n--- PASS"))
	return output
}

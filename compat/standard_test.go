//go:build linux

package compat

import (
	"encoding/json"
	"go/version"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/greenhub/greenhub/internal/testkit"
)

// standardSuites are packages of the user's own Go, whose releases add and remove tests.
var standardSuites = []struct {
	pkg     string
	atLeast int // top-level tests and examples that pass
	skips   []skip
}{
	{pkg: "net/http", atLeast: 590},
	{pkg: "database/sql", atLeast: 100},
	{pkg: "sync", atLeast: 40, skips: []skip{{test: "TestOnceXGC", reason: readsCleanupQueue}}},
	{pkg: "log/slog", atLeast: 60},
	{pkg: "os/exec", atLeast: 38},
}

const readsCleanupQueue = "it takes an empty cleanup queue in the runtime to mean that cleanups have run, but they wait in the hub's"

func TestStandardLibrary(t *testing.T) {
	testkit.Slow(t, "compiles and runs Go's own tests")
	command, isolated := buildGreenhub(t), isolation(t)
	release := version.Lang(runtime.Version())
	for _, s := range standardSuites {
		t.Run(s.pkg, func(t *testing.T) {
			r := command.test(t, ".", nil, isolated, "-short", skipFlag(t, s.skips, release), addGreenletTest(t, s.pkg, release), s.pkg)
			if got := r.asGreenlets(t, 1); got < s.atLeast {
				t.Fatalf("%d tests passed, want at least %d\n%s", got, s.atLeast, r.log)
			}
		})
	}
}

// addGreenletTest returns the flag that adds greenletTest to a package in GOROOT, without writing there.
func addGreenletTest(t *testing.T, pkg, release string) string {
	t.Helper()
	dir, goroot := t.TempDir(), strings.TrimSpace(string(runGo(t, "env", "GOROOT")))
	source, overlay := filepath.Join(dir, "greenlet_test.go"), filepath.Join(dir, "overlay.json")
	check(t, os.WriteFile(source, greenletTest(pkg, release), 0o644))
	replace := map[string]string{filepath.Join(goroot, "src", pkg, "greenlet_test.go"): source}
	check(t, os.WriteFile(overlay, must(json.Marshal(map[string]any{"Replace": replace})), 0o644))
	return "-overlay=" + overlay
}

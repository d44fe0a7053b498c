//go:build linux

package compat

import (
	"encoding/json"
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/greenhub/greenhub/internal/testkit"
)

// A standardSuite is the tests of a package of Go's own, whose releases add and remove tests.
type standardSuite struct {
	pkg        string
	atLeast    int // top-level tests and examples that pass
	skips      []skip
	everywhere bool // it runs on the next release of Go too
}

var standardSuites = []standardSuite{
	{pkg: "net/http", atLeast: 590, everywhere: true},
	{pkg: "database/sql", atLeast: 100, everywhere: true},
	{pkg: "sync", atLeast: 40, everywhere: true, skips: []skip{{test: "TestOnceXGC", reason: readsCleanupQueue}}},
	{pkg: "log/slog", atLeast: 60},
	{pkg: "os/exec", atLeast: 38},
}

const readsCleanupQueue = "it takes an empty cleanup queue in the runtime to mean that cleanups have run, but they wait in the hub's"

func TestStandardLibrary(t *testing.T) {
	testkit.Slow(t, "compiles and runs Go's own tests")
	command := buildGreenhub(t)
	isolated := isolation(t)
	own := version.Lang(runtime.Version())
	t.Run(own, func(t *testing.T) {
		for _, s := range standardSuites {
			t.Run(s.pkg, func(t *testing.T) { s.run(t, command, isolated, own) })
		}
	})
	next := version.Lang(nextToolchain)
	if own == next {
		return
	}
	t.Run(next, func(t *testing.T) {
		t.Setenv("GOTOOLCHAIN", nextToolchain)
		for _, s := range standardSuites {
			if s.everywhere {
				t.Run(s.pkg, func(t *testing.T) { s.run(t, command, isolated, next) })
			}
		}
	})
}

func (s standardSuite) run(t *testing.T, command greenhub, isolated, release string) {
	added := addTest(t, filepath.Join(command.standardSource(t), s.pkg), greenletTest(s.pkg, release))
	r := command.test(t, ".", nil, isolated, "-short", skipFlag(t, s.skips, release), added, s.pkg)
	if got := r.asGreenlets(t, 1); got < s.atLeast {
		t.Fatalf("%d tests passed, want at least %d\n%s", got, s.atLeast, r.log)
	}
}

// manifest is the file that the go command's -overlay flag names.
type manifest struct{ Replace map[string]string }

// standardSource returns GOROOT/src as the command's builds name it. They reach a
// downloaded toolchain through a link, and an overlay must use the same path.
func (g greenhub) standardSource(t *testing.T) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), string(g), "overlay").Output()
	check(t, err)
	var patch manifest
	check(t, json.Unmarshal(must(os.ReadFile(strings.TrimSpace(string(output)))), &patch))
	for name := range patch.Replace {
		if source, found := strings.CutSuffix(name, "/runtime/proc.go"); found {
			return source
		}
	}
	t.Fatalf("the overlay %s does not edit runtime/proc.go", output)
	return ""
}

// addTest returns the flag that adds a test file to the package in dir, without writing there.
func addTest(t *testing.T, dir string, test []byte) (flag string) {
	t.Helper()
	scratch := t.TempDir()
	source := filepath.Join(scratch, "greenlet_test.go")
	check(t, os.WriteFile(source, test, 0o644))
	overlay := filepath.Join(scratch, "overlay.json")
	replace := map[string]string{filepath.Join(dir, "greenlet_test.go"): source}
	check(t, os.WriteFile(overlay, must(json.Marshal(manifest{replace})), 0o644))
	return "-overlay=" + overlay
}

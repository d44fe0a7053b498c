//go:build linux

package compat

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"go/version"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/greenhub/greenhub/internal/testkit"
)

const nextToolchain = "go1.27.3"

// greenletTest is the one file added to each package under test.
//
//go:embed testdata/greenlet_test.go.txt
var greenletTest string

// A suite is another project's tests. Those that run here stay on loopback;
// read them again before changing a version.
type suite struct {
	module, version string
	defaults        string              // the release whose GODEBUG defaults its go.mod selects
	packages        []string            // directories
	passes          int                 // top-level tests and examples
	outside         []string            // never run, since they reach other hosts
	broken          map[string][]string // by Go release: they fail without the patch too
}

var suites = []suite{{
	module:   "golang.org/x/sync",
	version:  "v0.25.0",
	defaults: "go1.26",
	packages: []string{"errgroup", "semaphore", "singleflight", "syncmap"},
	passes:   32,
	outside:  []string{"ExampleGroup_justErrors"},
}, {
	module:   "github.com/gorilla/websocket",
	version:  "v1.5.3",
	defaults: "go1.20", // TestPreparedMessage needs rand.Seed to work
	packages: []string{"."},
	passes:   58,
	broken:   map[string][]string{"go1.27": {"TestProxyDial", "TestProxyAuthorizationDial"}},
}}

func TestSuites(t *testing.T) {
	command := buildGreenhub(t)
	runAll := func(t *testing.T, release string, env ...string) {
		for _, s := range suites {
			t.Run(path.Base(s.module), func(t *testing.T) { s.run(t, command, release, env) })
		}
	}
	own, next := version.Lang(runtime.Version()), version.Lang(nextToolchain)
	t.Run(own, func(t *testing.T) { runAll(t, own) })
	if own == next {
		return
	}
	t.Run(next, func(t *testing.T) {
		testkit.Slow(t, "downloads and compiles "+nextToolchain)
		runAll(t, next, "GOTOOLCHAIN="+nextToolchain)
	})
}

func (s suite) run(t *testing.T, command greenhub, release string, env []string) {
	dir := s.checkOut(t, release)
	args := []string{"-skip=^(" + strings.Join(slices.Concat(s.outside, s.broken[release]), "|") + ")$"}
	for _, pkg := range s.packages {
		args = append(args, "./"+pkg)
	}
	r := command.test(t, dir, append(env, "GOWORK="+s.workspace(t, dir)), args...)

	want := s.passes - len(s.broken[release])
	r.require(t, want+len(s.packages))
	theirs := slices.DeleteFunc(r.passed, func(name string) bool { return name == "TestRunsAsGreenlet" })
	if len(theirs) != want {
		t.Fatalf("not every package showed that it runs as greenlets\n%s", r.log)
	}
	t.Logf("%d passed", len(theirs))
}

// checkOut copies the module out of the read-only cache and adds greenletTest.
func (s suite) checkOut(t *testing.T, release string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	var cached struct{ Dir string }
	// Outside this module, the download leaves its go.sum alone.
	check(t, json.Unmarshal(runGo(t, "-C", dir, "mod", "download", "-json", s.module+"@"+s.version), &cached))
	check(t, os.CopyFS(dir, os.DirFS(cached.Dir)))
	for _, pkg := range s.packages {
		name := path.Base(path.Join(s.module, pkg))
		source := strings.NewReplacer("PACKAGE", name, "RELEASE", release).Replace(greenletTest)
		check(t, os.WriteFile(filepath.Join(dir, pkg, "greenlet_test.go"), []byte(source), 0o644))
	}
	return dir
}

// workspace lets the module in dir import greenhub with its go.mod unchanged. A
// requirement would raise its language version, and so alter its loops.
func (s suite) workspace(t *testing.T, dir string) (file string) {
	t.Helper()
	root, err := filepath.Abs("..")
	check(t, err)
	file = filepath.Join(t.TempDir(), "go.work")
	content := fmt.Appendf(nil, "go 1.26.0\ngodebug default=%s\nuse %q\nuse %q\n", s.defaults, root, dir)
	check(t, os.WriteFile(file, content, 0o644))
	return file
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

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

// greenletTemplate is the one file added to each package under test.
//
//go:embed testdata/greenlet_test.go.txt
var greenletTemplate string

// A skip is a test that is not run, and the reason.
type skip struct {
	test, reason string
	release      string // if set, it is skipped only on that release of Go
}

// A suite is another project's tests.
type suite struct {
	module, version string
	defaults        string   // the release whose GODEBUG defaults its go.mod selects
	packages        []string // directories
	passes          int      // top-level tests and examples, if no skip names the release
	skips           []skip
	slow            bool // it runs only with the slow tests, and only on this release of Go
}

var suites = []suite{{
	module:   "golang.org/x/sync",
	version:  "v0.25.0",
	defaults: "go1.26",
	packages: []string{"errgroup", "semaphore", "singleflight", "syncmap"},
	passes:   32,
	skips:    []skip{{test: "ExampleGroup_justErrors", reason: "it fetches pages from other hosts"}},
}, {
	module:   "github.com/gorilla/websocket",
	version:  "v1.5.3",
	defaults: "go1.20", // TestPreparedMessage needs rand.Seed to work
	packages: []string{"."},
	passes:   58,
	skips: []skip{
		{"TestProxyDial", "it fails without the patch too", "go1.27"},
		{"TestProxyAuthorizationDial", "it fails without the patch too", "go1.27"},
	},
}, {
	module:   "go.uber.org/zap", // both packages end in goleak.VerifyTestMain
	version:  "v1.28.0",
	defaults: "go1.20",
	packages: []string{".", "zapcore"},
	passes:   215,
	skips: []skip{
		{test: "TestGlobalsConcurrentUse", reason: "its goroutines spin without yielding"},
		{test: "TestStacktraceFiltersVendorZap", reason: "it downloads modules and tests an unpatched build"},
	},
	slow: true,
}}

func TestSuites(t *testing.T) {
	command, isolated := buildGreenhub(t), isolation(t)
	own, next := version.Lang(runtime.Version()), version.Lang(nextToolchain)
	t.Run(own, func(t *testing.T) {
		for _, s := range suites {
			t.Run(path.Base(s.module), func(t *testing.T) {
				if s.slow {
					testkit.Slow(t, "compiles and runs the tests of "+s.module)
				}
				s.run(t, command, isolated, own)
			})
		}
	})
	if own == next {
		return
	}
	t.Run(next, func(t *testing.T) {
		testkit.Slow(t, "downloads and compiles "+nextToolchain)
		for _, s := range suites {
			if !s.slow {
				t.Run(path.Base(s.module), func(t *testing.T) { s.run(t, command, isolated, next, "GOTOOLCHAIN="+nextToolchain) })
			}
		}
	})
}

func (s suite) run(t *testing.T, command greenhub, isolated, release string, env ...string) {
	dir := s.checkOut(t, release)
	args := []string{isolated, skipFlag(t, s.skips, release)}
	for _, pkg := range s.packages {
		args = append(args, "./"+pkg)
	}
	r := command.test(t, dir, append(env, "GOWORK="+s.workspace(t, dir)), args...)

	want := s.passes
	for _, skip := range s.skips {
		if skip.release == release {
			want--
		}
	}
	if got := r.asGreenlets(t, len(s.packages)); got != want {
		t.Fatalf("%d tests passed, want %d\n%s", got, want, r.log)
	}
}

// skipFlag returns the flag that leaves out a release's skips, and logs their reasons.
func skipFlag(t *testing.T, skips []skip, release string) string {
	t.Helper()
	var names []string
	for _, s := range skips {
		if s.release == "" || s.release == release {
			t.Logf("skipping %s: %s", s.test, s.reason)
			names = append(names, s.test)
		}
	}
	return "-skip=^(" + strings.Join(names, "|") + ")$"
}

// greenletTest returns a test that makes a package's tests run as greenlets, and checks that they do.
func greenletTest(importPath, release string) []byte {
	return []byte(strings.NewReplacer("PACKAGE", path.Base(importPath), "RELEASE", release).Replace(greenletTemplate))
}

// asGreenlets fails t unless the run succeeded and greenletTest passed in each of its
// packages. It returns how many other tests passed.
func (r report) asGreenlets(t *testing.T, packages int) (passes int) {
	t.Helper()
	if r.err != nil {
		t.Fatalf("failed: %v; command: %v\n%s", r.failed, r.err, r.log)
	}
	passes = len(slices.DeleteFunc(slices.Clone(r.passed), func(name string) bool { return name == "TestRunsAsGreenlet" }))
	if len(r.passed)-passes != packages {
		t.Fatalf("not every package showed that it runs as greenlets\n%s", r.log)
	}
	t.Logf("%d passed", passes)
	return passes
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
		check(t, os.WriteFile(filepath.Join(dir, pkg, "greenlet_test.go"), greenletTest(path.Join(s.module, pkg), release), 0o644))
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

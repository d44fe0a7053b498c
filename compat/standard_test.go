//go:build linux

package compat

import (
	"encoding/json"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/greenhub/greenhub/internal/testkit"
)

// A standardSuite is the tests of a package of Go's own, whose releases add and remove tests.
type standardSuite struct {
	pkg        string
	atLeast    int // top-level tests and examples that pass
	skips      []skip
	everywhere bool // it also runs on the next release of Go, and under the simulation's patch
}

var standardSuites = []standardSuite{
	{pkg: "net/http", atLeast: 590, everywhere: true},
	{pkg: "database/sql", atLeast: 100, everywhere: true},
	{pkg: "sync", atLeast: 40, everywhere: true, skips: []skip{{test: "TestOnceXGC", reason: readsCleanupQueue}}},
	{pkg: "log/slog", atLeast: 60},
	{pkg: "os/exec", atLeast: 38},
}

const readsCleanupQueue = "it takes an empty cleanup queue in the runtime to mean that cleanups have run, but they wait in the hub's"

// simulationTest makes the command choose the simulation's patch, and compiles under no other.
const simulationTest = `package %s_test

import (
	"runtime"

	_ "github.com/greenhub/greenhub/sim"
)

var _ = runtime.GreenSyscall
`

// A standardBuild is a release of Go under one of the two patches.
type standardBuild struct {
	release    string
	simulation bool
}

func TestStandardLibrary(t *testing.T) {
	testkit.Slow(t, "compiles and runs Go's own tests")
	command := buildGreenhub(t)
	isolated := isolation(t)
	own := version.Lang(runtime.Version())
	next := version.Lang(nextToolchain)
	run := func(name string, build standardBuild) {
		t.Run(build.release+","+name, func(t *testing.T) {
			if build.release != own {
				t.Setenv("GOTOOLCHAIN", nextToolchain)
			}
			command.useOverlayableRoot(t)
			runsAll := build == standardBuild{release: own}
			for _, s := range standardSuites {
				if runsAll || s.everywhere {
					t.Run(s.pkg, func(t *testing.T) { s.run(t, command, isolated, build) })
				}
			}
		})
	}
	for _, release := range slices.Compact([]string{own, next}) {
		run("base", standardBuild{release: release})
		run("simulation", standardBuild{release: release, simulation: true})
	}
}

func (s standardSuite) run(t *testing.T, command greenhub, isolated string, build standardBuild) {
	tests := map[string][]byte{"greenlet_test.go": greenletTest(s.pkg, build.release)}
	if build.simulation {
		tests["simulation_test.go"] = fmt.Appendf(nil, simulationTest, path.Base(s.pkg))
	}
	added := addFiles(t, filepath.Join(os.Getenv("GOROOT"), "src", s.pkg), tests)
	r := command.test(t, ".", nil, isolated, "-short", skipFlag(t, s.skips, build.release), added, s.pkg)
	if got := r.asGreenlets(t, 1); got < s.atLeast {
		t.Fatalf("%d tests passed, want at least %d\n%s", got, s.atLeast, r.log)
	}
}

// manifest is the file that the go command's -overlay flag names.
type manifest struct{ Replace map[string]string }

// useOverlayableRoot has every go command reach GOROOT by the path that patched builds use.
// For a downloaded toolchain that is a link, since go refuses overlays in its module cache.
func (g greenhub) useOverlayableRoot(t *testing.T) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), string(g), "overlay").Output()
	check(t, err)
	var patch manifest
	check(t, json.Unmarshal(must(os.ReadFile(strings.TrimSpace(string(output)))), &patch))
	for name := range patch.Replace {
		if root, found := strings.CutSuffix(name, "/src/runtime/proc.go"); found {
			t.Setenv("GOROOT", root)
			t.Setenv("GOTOOLCHAIN", "local")
			t.Setenv("PATH", filepath.Join(root, "bin")+":"+os.Getenv("PATH"))
			return
		}
	}
	t.Fatalf("the overlay %s does not edit runtime/proc.go", output)
}

// addFiles returns the flag that adds files to the package in dir, without writing there.
func addFiles(t *testing.T, dir string, files map[string][]byte) (flag string) {
	t.Helper()
	scratch := t.TempDir()
	replace := map[string]string{}
	for name, content := range files {
		source := filepath.Join(scratch, name)
		check(t, os.WriteFile(source, content, 0o644))
		replace[filepath.Join(dir, name)] = source
	}
	overlay := filepath.Join(scratch, "overlay.json")
	check(t, os.WriteFile(overlay, must(json.Marshal(manifest{replace})), 0o644))
	return "-overlay=" + overlay
}

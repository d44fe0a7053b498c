package main

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/greenhub/greenhub/internal/testkit"
)

const (
	importsSim = "package main\nimport _ \"" + simPackage + "\"\n"
	emptyMain  = "package main\nfunc main() {}\n"
)

// importsModule has greenhub's path, so that it can hold an empty package sim.
var importsModule = map[string]string{
	"go.mod":               "module github.com/greenhub/greenhub\ngo 1.26\n",
	"sim/sim.go":           "package sim\n",
	"helper/helper.go":     "package helper\nimport _ \"" + simPackage + "\"\n",
	"indirect/main.go":     "package main\nimport _ \"github.com/greenhub/greenhub/helper\"\n",
	"service/main.go":      emptyMain,
	"service/tagged.go":    "//go:build chaos\n\n" + importsSim,
	"service/main_test.go": "package main\n",
	"tested/main.go":       emptyMain,
	"tested/main_test.go":  importsSim,
	"external/lib.go":      "package external\n",
	"external/lib_test.go": strings.Replace(importsSim, "main", "external_test", 1),
	"simulating.txt":       importsSim,
	"overlay.json":         `{"Replace": {"service/added.go": "simulating.txt"}}`,
	"renamed.mod":          "module renamed\ngo 1.26\n",
	"suite/main_test.go":   "package main\n",
	"sim/own_test.go":      "package sim\n",
}

// serveImportsModule makes that module the only one that go can download, as v1.0.0.
func serveImportsModule(t *testing.T) {
	const module = "github.com/greenhub/greenhub"
	var archive bytes.Buffer
	files := zip.NewWriter(&archive)
	for name, content := range importsModule {
		must(must(files.Create(module + "@v1.0.0/" + name)).Write([]byte(content)))
	}
	if err := files.Close(); err != nil {
		t.Fatal(err)
	}
	proxy := t.TempDir()
	write(t, filepath.Join(proxy, module, "@v/v1.0.0.zip"), archive.String())
	write(t, filepath.Join(proxy, module, "@v/v1.0.0.mod"), importsModule["go.mod"])
	write(t, filepath.Join(proxy, module, "@v/v1.0.0.info"), `{"Version": "v1.0.0"}`)
	write(t, filepath.Join(proxy, module, "@v/list"), "v1.0.0\n")
	t.Setenv("GOPROXY", "file://"+proxy)
	t.Setenv("GOSUMDB", "off")
	t.Setenv("GOMODCACHE", t.TempDir())
	t.Setenv("GOFLAGS", "-modcacherw")
}

func TestImportsDecideThePatch(t *testing.T) {
	env := must(readGoEnv())
	serveImportsModule(t)
	t.Chdir(t.TempDir())
	for name, content := range importsModule {
		write(t, name, content)
	}
	const prefix = "github.com/greenhub/greenhub/"
	for _, c := range []struct{ args, services, simulations string }{
		{"build ./service", "service", ""},
		{"build -tags chaos ./service", "", "service"},
		{"build -overlay overlay.json ./service", "", "service"},
		{"build -modfile renamed.mod ./tested", "renamed/tested", ""},
		{"install ./...", "service tested", "indirect"},
		{"run service/main.go", "command-line-arguments", ""},
		{"run indirect/main.go ./service", "", "command-line-arguments"},
		{"test ./...", "service.test suite.test", "external.test sim.test tested.test"},
		{"test ./service ./indirect", "service.test", ""},
		{"test ./service -tags chaos", "", "service.test"},
		{"test ./tested ./external ./sim", "", "external.test sim.test tested.test"},
		{"run " + prefix + "indirect@latest", "", "indirect@latest"},
		{"install " + prefix + "...@v1.0.0", "service@v1.0.0 tested@v1.0.0", "indirect@v1.0.0"},
	} {
		args := strings.Fields(c.args)
		found, err := findPrograms(must(parseCommandLine(args[0], args[1:])), env)
		short := func(paths []string) string {
			slices.Sort(paths)
			return strings.ReplaceAll(strings.Join(paths, " "), prefix, "")
		}
		if err != nil || short(found.services) != c.services || short(found.simulations) != c.simulations {
			t.Errorf("%+v: got %+v, %v", c, found, err)
		}
	}

	// A build that is made in two runs names these in both.
	found, err := findPrograms(must(parseCommandLine("install", []string{"./...", "./misspelt"})), env)
	slices.Sort(found.others)
	want := []string{"./misspelt", prefix + "external", prefix + "helper", prefix + "sim"}
	if err != nil || !slices.Equal(found.others, want) {
		t.Errorf("the other packages: got %q, %v; want %q", found.others, err, want)
	}
}

// simulatorSymbols are some from each part of the standard library that the simulator changes.
var simulatorSymbols = []string{
	"runtime.GreenSyscall", "runtime.greenNow", "runtime.greenRand", "runtime.greenVanish",
	"runtime.(*greenTimer)", "internal/runtime/maps.GreenActive", "sync.(*Pool).greenGet", "internal/poll.(*greenAbandoned)",
}

func TestOnlyASimulationHasTheSimulator(t *testing.T) {
	testkit.Slow(t, "compiles both patched standard libraries")
	isolatePatchCache(t)
	dir := t.TempDir()
	run(t, greenhub, "build", raceFlag(), "-o", dir, "../../examples/kv", "../../examples/simulate").want(t, 0)
	service := run(t, "go", "tool", "nm", filepath.Join(dir, "kv")).want(t, 0, "runtime.greenPark").stdout
	simulation := run(t, "go", "tool", "nm", filepath.Join(dir, "simulate")).want(t, 0).stdout
	for _, symbol := range simulatorSymbols {
		if !strings.Contains(simulation, symbol) {
			t.Errorf("the simulation has no %s, so its absence would prove nothing", symbol)
		}
		if strings.Contains(service, symbol) {
			t.Errorf("the service has %s", symbol)
		}
	}
	for symbol := range strings.Lines(service) {
		if strings.HasSuffix(symbol, " runtime.GreenSimulating\n") {
			continue // the stand-in that returns false, which is not inlined under the race detector
		}
		lower := strings.ToLower(symbol)
		if strings.Contains(lower, "greensim") || strings.Contains(lower, "greenhub/internal/sim") {
			t.Errorf("the service has %s", symbol)
		}
	}
}

func TestSimulationRefusesTheBasePatch(t *testing.T) {
	testkit.Slow(t, "compiles both patched standard libraries")
	isolatePatchCache(t)
	simulate := func(overlay string) outcome {
		return run(t, "go", "run", raceFlag(), "-overlay", overlay, "../../examples/simulate", "-fixed", "-seeds", "1")
	}
	simulate(overlayPath(t)).want(t, 1, "built with the base patch", "greenhub overlay -sim")
	simulate(overlayPath(t, "-sim")).want(t, 0)
}

// Without optimisation but with inlining, the frames of package syscall are at their largest,
// and the linker checks that those which cannot grow the stack fit. The longest chain of them
// begins in package unix, with a call that has more than three arguments.
func TestSimulatedSystemCallsLinkWithoutOptimisation(t *testing.T) {
	testkit.Slow(t, "compiles a patched runtime")
	isolatePatchCache(t)
	const program = "package main\nimport \"golang.org/x/sys/unix\"\nfunc main() { unix.EpollWait(0, nil, 0) }\n"
	source := write(t, filepath.Join(t.TempDir(), "main.go"), program)
	run(t, "go", "build", "-gcflags=all=-N", "-overlay", overlayPath(t, "-sim"), "-o", os.DevNull, source).want(t, 0)
}

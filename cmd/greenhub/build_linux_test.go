package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/greenhub/greenhub/internal/testkit"
	_ "github.com/greenhub/greenhub/monkey" // so that a change to it voids go test's cached result
)

// raceFlag makes every build here the test binary's own variant, since each
// variant costs a compilation of the standard library.
func raceFlag() string {
	info, _ := debug.ReadBuildInfo()
	return fmt.Sprint("-race=", slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
}

// enterUserModule makes a module of testdata/port that has greenhub as a tool.
func enterUserModule(t *testing.T) {
	const module = "github.com/greenhub/greenhub"
	repo, dir := must(filepath.Abs("../..")), t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/port")); err != nil {
		t.Fatal(err)
	}
	ours := string(must(os.ReadFile(filepath.Join(repo, "go.mod"))))
	write(t, filepath.Join(dir, "go.mod"), strings.Replace(ours, module, "port", 1)+
		fmt.Sprintf("require %s v0.0.0\nreplace %[1]s => %q\ntool %[1]s/cmd/greenhub\n", module, repo))
	write(t, filepath.Join(dir, "go.sum"), string(must(os.ReadFile(filepath.Join(repo, "go.sum")))))
	must(os.ReadDir("../../monkey/all")) // voids the cached result when it changes
	isolatePatchCache(t)
	t.Chdir(dir)
}

// isolatePatchCache keeps the real build cache.
func isolatePatchCache(t *testing.T) {
	t.Setenv("GOCACHE", goEnvValue("GOCACHE"))
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("GORACE", "atexit_sleep_ms=0")
}

func TestUserModule(t *testing.T) {
	testkit.Slow(t, "compiles a patched standard library")
	enterUserModule(t)
	const green = "greenlets: 3 of 3"
	here := must(os.Getwd())
	write(t, "other.txt", "package main\nconst origin = `the user's overlay`\n")
	write(t, "user.json", `{"Replace": {"origin.go": "other.txt"}}`)

	t.Run("go tool greenhub run", func(t *testing.T) {
		run(t, "go", "tool", "greenhub", "run", raceFlag(), "-overlay", "user.json", ".", "-overlay", "mine").
			want(t, 0, green, "the user's overlay", "[-overlay mine]")
	})
	t.Run("install, with an overlay in GOFLAGS", func(t *testing.T) {
		t.Setenv("GOBIN", t.TempDir())
		t.Setenv("GOFLAGS", os.Getenv("GOFLAGS")+" -overlay=user.json")
		t.Chdir(t.TempDir())
		run(t, greenhub, "install", "-C", here, raceFlag()).want(t, 0)
		run(t, filepath.Join(os.Getenv("GOBIN"), "port"), "exit").want(t, 3, green, "the user's overlay")
	})
	t.Run("test", func(t *testing.T) {
		run(t, "go", "tool", "greenhub", "test", raceFlag(), "-v", "-timeout=1m", ".", "-args", "-fail").
			want(t, 1, "--- PASS: TestIsAGreenlet", "--- FAIL: TestFailsOnRequest")
	})
	t.Run("plain go with the overlay", func(t *testing.T) {
		run(t, "go", "run", raceFlag(), "-overlay", overlayPath(t), ".").want(t, 0, green, "the disk")
	})
	t.Run("content decides what go compiles again", func(t *testing.T) {
		t.Setenv("XDG_CACHE_HOME", t.TempDir())
		if plan := run(t, greenhub, "build", raceFlag(), "-n", "runtime").want(t, 0).stderr; strings.Contains(plan, " -p runtime ") {
			t.Error("the same patch at another path would be compiled again")
		}
	})
	t.Run("unpatched", func(t *testing.T) {
		for _, verb := range []string{"build", "run", "test"} {
			run(t, "go", verb, raceFlag(), ".").want(t, 1, "Use 'go tool greenhub build' in place of 'go build'")
		}
		run(t, "go", "vet", ".").want(t, 0)
	})
}

func TestPackageMonkeyPassesPatched(t *testing.T) {
	testkit.Slow(t, "compiles a patched standard library")
	isolatePatchCache(t)
	must(os.ReadDir("../../monkey")) // so that a change to its tests does too
	must(os.ReadDir("../../monkey/all"))
	run(t, greenhub, "test", raceFlag(), "-tags=patched", "-timeout=2m", "../../monkey/...").want(t, 0, "ok")
}

func TestBuildNeedsNoHome(t *testing.T) {
	testkit.Slow(t, "compiles a patched standard library")
	for _, name := range []string{"GOMODCACHE", "GOPATH"} {
		t.Setenv(name, goEnvValue(name))
	}
	for _, home := range []string{"", os.DevNull} {
		cache := t.TempDir()
		t.Setenv("GOCACHE", cache)
		t.Setenv("XDG_CACHE_HOME", "")
		t.Setenv("HOME", home)
		run(t, greenhub, "build", "-n", "internal/goarch").want(t, 0)
		run(t, greenhub, "overlay").want(t, 0, filepath.Join(cache, "greenhub"))
	}
}

// The code for systems without accept4 is built here in place of Linux's, whose accept it keeps.
func TestForksDoNotFreezeAPatchedHub(t *testing.T) {
	testkit.Slow(t, "compiles a patched standard library")
	isolatePatchCache(t)
	kernel := must(filepath.Abs("../../internal/transport/kernel"))
	source := strings.NewReplacer("//go:build", "//", "func accept(", "func _(").
		Replace(string(must(os.ReadFile(filepath.Join(kernel, "descriptor_forklock.go")))))
	source += "\nconst descriptorFlags = unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC\n"
	swap := write(t, filepath.Join(t.TempDir(), "swap.json"), fmt.Sprintf(`{"Replace": {%q: %q}}`,
		filepath.Join(kernel, "descriptor_atomic.go"), write(t, filepath.Join(t.TempDir(), "forklock.go"), source)))
	must(os.ReadDir("testdata/forks")) // voids the cached result when it changes
	run(t, greenhub, "run", raceFlag(), "-overlay", swap, "./testdata/forks").want(t, 0, "no freeze")
}

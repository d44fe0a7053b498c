//go:build linux

package compat

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/greenhub/greenhub/internal/testkit"
)

const modulePath = "github.com/greenhub/greenhub"

// ported counts only if go statements make greenlets and time.Sleep switches.
const ported = `package main

import (
	"fmt"
	"sync"
	"time"

	"github.com/greenhub/greenhub/hub"
	_ "github.com/greenhub/greenhub/monkey/all"
)

func main() {
	var all sync.WaitGroup
	inHub := 0
	for range 1000 {
		all.Go(func() {
			time.Sleep(time.Second)
			if hub.Current() != nil {
				inHub++
			}
		})
	}
	all.Wait()
	fmt.Println(inHub)
}
`

// spinning is simulated only if the functions of sync/atomic have points. No other test in CI checks
// that without the race detector.
const spinning = `package explorer

import (
	"crypto/subtle"
	"sync/atomic"
	"testing"
)

func TestSpin(*testing.T) {
	var done int32
	go atomic.StoreInt32(&done, 1)
	for subtle.ConstantTimeEq(atomic.LoadInt32(&done), 1) == 0 {
	}
}
`

// Go ignores a dependency's replace directives, and go install refuses them.
func TestRootModuleReplacesNothing(t *testing.T) {
	file, err := modfile.Parse("go.mod", must(os.ReadFile("../go.mod")), nil)
	if err != nil || len(file.Replace) > 0 {
		t.Errorf("go.mod has %d replace directives; error: %v", len(file.Replace), err)
	}
}

// TestRelease publishes the checkout, and then does what the README tells a new user to do. Every
// module comes from this machine, into a module cache of the test's own.
func TestRelease(t *testing.T) {
	skipIfPatched(t)
	testkit.NeedProgram(t, "git")
	runGo(t, "-C", "..", "mod", "download")
	downloaded := "file://" + strings.TrimSpace(string(runGo(t, "env", "GOMODCACHE"))) + "/cache/download"
	flags := os.Getenv("GOFLAGS") + " -modcacherw" // other flags would compile everything again
	cache := t.TempDir()
	env := []string{"GOMODCACHE=" + cache, "GOFLAGS=" + flags, "GOSUMDB=off", "GOWORK=off", "GOPRIVATE=", "GIT_ALLOW_PROTOCOL=file"}

	// Each way downloads the same version to the same path, so that it is compiled only once.
	const version = "v0.1.0"
	t.Run("git", func(t *testing.T) {
		useAsANewcomer(t, version, append(env, "GOPROXY="+downloaded, "GONOPROXY="+modulePath, "GIT_CONFIG_COUNT=1",
			"GIT_CONFIG_KEY_0=url.file://"+publishToGit(t, version)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+modulePath))
	})
	t.Run("proxy", func(t *testing.T) {
		check(t, os.RemoveAll(cache))
		env := slices.Concat(env, []string{"GOPROXY=file://" + publishToProxy(t, version) + "," + downloaded, "GONOPROXY=none"})
		useAsANewcomer(t, version, env)
		exploreAsANewcomer(t, env)
	})
}

func useAsANewcomer(t *testing.T, version string, env []string) {
	bin := t.TempDir()
	user := shell{t, t.TempDir(), append(env, "GOBIN="+bin)}
	user.run("go", "mod", "init", "example.com/newcomer")
	user.run("go", "get", modulePath)
	user.expect(modulePath+" "+version, "go", "list", "-m", modulePath)

	example := regexp.MustCompile("(?s)```go\n(.*?)```").FindSubmatch(must(os.ReadFile("../README.md")))[1]
	user.write("main.go", example)
	user.expect("1000 <nil>", "go", "run", ".")

	user.run("go", "install", modulePath+"/cmd/greenhub@"+version)
	user.run(filepath.Join(bin, "greenhub"), "vet", ".")
	user.write("main.go", []byte(ported))
	user.expect("1000", filepath.Join(bin, "greenhub"), "run", ".")

	user.run("go", "get", "-tool", modulePath+"/cmd/greenhub")
	user.expect("1000", "go", "tool", "greenhub", "run", ".")
}

// exploreAsANewcomer has a module that imports nothing of ours, and has only added the tool.
func exploreAsANewcomer(t *testing.T, env []string) {
	user := shell{t, t.TempDir(), env}
	user.run("go", "mod", "init", "example.com/explorer")
	user.write("spin_test.go", []byte(spinning))
	user.run("go", "get", "-tool", modulePath+"/cmd/greenhub")
	if said := user.run("go", "tool", "greenhub", "explore", "-v", "-seeds=4"); !strings.Contains(said, "--- PASS: TestSpin") {
		t.Error(said)
	}
}

// moduleZip returns the path of an archive of the checkout, made by the go command's rules.
func moduleZip(t *testing.T, version string) string {
	var archive bytes.Buffer
	must(0, zip.CreateFromDir(&archive, module.Version{Path: modulePath, Version: version}, ".."))
	path := filepath.Join(t.TempDir(), version+".zip")
	must(0, os.WriteFile(path, archive.Bytes(), 0o600))
	return path
}

func publishToProxy(t *testing.T, version string) (root string) {
	root = t.TempDir()
	versions := shell{t: t, dir: filepath.Join(root, modulePath, "@v")}
	must(0, os.MkdirAll(versions.dir, 0o700))
	versions.write("list", []byte(version+"\n"))
	versions.write(version+".info", fmt.Appendf(nil, `{"Version": %q}`, version))
	versions.write(version+".mod", must(os.ReadFile("../go.mod")))
	must(0, os.Rename(moduleZip(t, version), filepath.Join(versions.dir, version+".zip")))
	return root
}

func publishToGit(t *testing.T, version string) (repository string) {
	git := shell{t, t.TempDir(), []string{"GIT_CONFIG_GLOBAL=" + os.DevNull}}
	git.run("git", "init", "--quiet")
	git.run("git", "--work-tree="+must(filepath.Abs("..")), "add", "--all")
	git.run("git", "-c", "user.name=release test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message=release")
	git.run("git", "tag", version)
	return git.dir
}

// A shell runs commands, which must succeed, in one folder.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func (s shell) run(name string, args ...string) string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 5*time.Minute)
	defer cancel()
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, append(os.Environ(), s.env...), &complaints
	output, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s%s", cmd, err, output, &complaints)
	}
	return strings.TrimSpace(string(output))
}

func (s shell) expect(want, name string, args ...string) {
	s.t.Helper()
	if got := s.run(name, args...); got != want {
		s.t.Errorf("%s %s printed %q, want %q", name, strings.Join(args, " "), got, want)
	}
}

func (s shell) write(name string, data []byte) {
	must(0, os.WriteFile(filepath.Join(s.dir, name), data, 0o600))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

package main

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// fakeScript answers go env and go list, and otherwise says how it was called and runs $THEN.
const fakeScript = `#!/bin/sh
if [ "$1" = env ]; then
	printf '{"GOROOT":"%s","GOVERSION":"%s","GOMODCACHE":"%s","GOOS":"linux","GOFLAGS":"%s"}' \
		"$FAKE_ROOT" "$FAKE_VERSION" "$FAKE_MODCACHE" "$GOFLAGS"
	exit
fi
case $1 in list | get) exit ;; esac
printf '[%s]' "$@"
echo " in $(pwd -P) with $GOTOOLCHAIN at $GOROOT."
eval "$THEN"
`

// fakeGo puts on the path a toolchain with Go's real source, and returns its root.
func fakeGo(t *testing.T) string {
	source, root := filepath.Join(goEnvValue("GOROOT"), "src"), t.TempDir()
	write(t, filepath.Join(root, "bin/go"), fakeScript)
	if err := os.Symlink(source, filepath.Join(root, "src")); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		"PATH": filepath.Join(root, "bin") + ":" + os.Getenv("PATH"), "XDG_CACHE_HOME": t.TempDir(),
		"FAKE_ROOT": root, "FAKE_VERSION": "go1.26.0", "GOFLAGS": "", "GOROOT": "", "GOTOOLCHAIN": "auto",
	} {
		t.Setenv(name, value)
	}
	return root
}

func overlayPath(t *testing.T, args ...string) string {
	t.Helper()
	return strings.TrimSpace(run(t, greenhub, append([]string{"overlay"}, args...)...).want(t, 0).stdout)
}

func TestArgumentsAndExitCodesPassThrough(t *testing.T) {
	fakeGo(t)
	t.Setenv("THEN", "exit 7")
	path, dir := overlayPath(t), must(filepath.EvalSymlinks(t.TempDir()))
	for _, verb := range []string{"run", "build", "test", "install"} {
		run(t, greenhub, verb, "-C", dir, "-ldflags", "-s -w", ".", "").
			want(t, 7, "["+verb+"][-overlay="+path+"][-ldflags][-s -w][.][] in "+dir+" with auto at .")
	}
}

func TestSignalsPassThrough(t *testing.T) {
	fakeGo(t)
	t.Setenv("THEN", "echo waiting; read -r line")
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGUSR1} {
		cmd := command(t, greenhub, "run", ".")
		must(cmd.StdinPipe())
		lines := bufio.NewScanner(must(cmd.StdoutPipe()))
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		for lines.Scan() && lines.Text() != "waiting" {
			t.Log(lines.Text())
		}
		if err := lines.Err(); err != nil {
			t.Error(err)
		}
		_ = cmd.Process.Signal(signal)
		if err := cmd.Wait(); cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != signal {
			t.Errorf("after %v: %v", signal, err)
		}
	}
}

func TestFirstBuildOfEachVariantSaysSo(t *testing.T) {
	fakeGo(t)
	overlayPath(t) // compiles nothing
	for i, c := range []struct {
		flag  string
		first bool
	}{{"-v", true}, {"-x", false}, {"-race", true}, {"-race", false}} {
		got := run(t, greenhub, "build", c.flag).want(t, 0).stderr
		if strings.Contains(got, "compiling the patched standard library") != c.first {
			t.Errorf("build %d said %q", i, got)
		}
	}
}

func TestTwoAtOnce(t *testing.T) {
	fakeGo(t)
	t.Setenv("THEN", `grep -q runtime/proc.go "${2#-overlay=}" && echo whole`)
	got := run(t, "sh", "-c", `"$0" build & "$0" build; wait`, greenhub)
	if strings.Count(got.stdout, "whole") != 2 || strings.Count(got.stderr, "greenhub:") != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestToolchainInTheModuleCache(t *testing.T) {
	root := fakeGo(t)
	t.Setenv("FAKE_MODCACHE", filepath.Dir(root))
	t.Setenv("THEN", `readlink "$GOROOT"; cat "${2#-overlay=}"`)
	link := filepath.Join(os.Getenv("XDG_CACHE_HOME"), "greenhub/goroot-")
	run(t, greenhub, "build").want(t, 0, "with local at "+link, "\n"+root+"\n", `{"`+link)
	run(t, greenhub, "overlay").want(t, 0, "GOROOT="+link)
}

func TestGoCannotSwitchToAnUnpatchedToolchain(t *testing.T) {
	fakeGo(t)
	run(t, greenhub, "install", "example.com/tool@latest").want(t, 0, "with local")
	run(t, greenhub, "build", "-modfile", "other.mod").want(t, 0, "with local")
	run(t, greenhub, "run", ".", "user@example.com").want(t, 0, "with auto")
}

func TestRefusalsNeverReachGo(t *testing.T) {
	root := fakeGo(t)
	refuse := func(code int, phrase string, args ...string) {
		t.Helper()
		if got := run(t, greenhub, args...).want(t, code, phrase).stdout; got != "" {
			t.Errorf("%v printed %s", args, got)
		}
	}
	refuse(2, "greenhub run|build|test|install")
	refuse(2, `unknown command "fmt"`, "fmt")
	refuse(1, "-overlay needs a value", "build", "-overlay")
	refuse(1, "missing.json", "build", "-overlay", "missing.json")
	refuse(1, "nowhere", "build", "-C", "nowhere")
	refuse(1, "takes only -sim, -C, -overlay and -target", "overlay", ".")
	if err := os.Remove(filepath.Join(root, "src")); err != nil {
		t.Fatal(err)
	}
	refuse(1, "does not match the patch", "build")
	t.Setenv("FAKE_VERSION", "go1.99.0")
	refuse(1, "not go1.99.0", "build")
	t.Setenv("PATH", "")
	refuse(1, "executable file not found", "build")
}

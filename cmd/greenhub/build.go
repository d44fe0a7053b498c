package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/greenhub/greenhub/internal/patch/overlay"
)

// runGo becomes the go command, so its signals and exit code need no relaying.
func runGo(verb string, args []string) error {
	line, err := parseCommandLine(verb, args)
	if err != nil {
		return err
	}
	patch, env, err := prepare(line)
	if err != nil {
		return err
	}
	if patch.FirstUse(fmt.Sprint(env, line.variant)) {
		fmt.Fprintln(os.Stderr, "greenhub: compiling the patched standard library; later builds reuse it")
	}
	linked := patch.GOROOT != env.GOROOT
	if linked {
		if err := os.Setenv("GOROOT", patch.GOROOT); err != nil {
			return err
		}
	}
	// The overlay names one GOROOT. If go switched to another, it would build unpatched.
	if linked || line.ownToolchain {
		if err := os.Setenv("GOTOOLCHAIN", "local"); err != nil {
			return err
		}
	}
	goCommand := filepath.Join(patch.GOROOT, "bin", "go")
	argv := append([]string{goCommand, verb, "-overlay=" + patch.Path}, line.rest...)
	return fmt.Errorf("running %s: %w", goCommand, syscall.Exec(goCommand, argv, os.Environ()))
}

func printOverlay(args []string) error {
	line, err := parseCommandLine("overlay", args)
	if err != nil {
		return err
	}
	if len(line.rest) > 0 {
		return fmt.Errorf("overlay takes only -C, -overlay and -target, not %q", line.rest[0])
	}
	patch, env, err := prepare(line)
	if err != nil {
		return err
	}
	if patch.GOROOT != env.GOROOT {
		fmt.Fprintf(os.Stderr, "greenhub: go cannot overlay a downloaded toolchain in place; use this overlay with\n\tGOROOT=%s GOTOOLCHAIN=local %[1]s/bin/go\n", patch.GOROOT)
	}
	_, err = fmt.Println(patch.Path)
	return err
}

// prepare returns the overlay for a command line. It enters the -C directory,
// whose go.mod picks the toolchain.
func prepare(line commandLine) (patch overlay.Overlay, env goEnv, err error) {
	if line.dir != "" {
		if err := os.Chdir(line.dir); err != nil {
			return patch, env, err
		}
	}
	if env, err = readGoEnv(); err != nil {
		return patch, env, err
	}
	cache, err := patchCache(env)
	if err != nil {
		return patch, env, err
	}
	if patch, err = overlay.Prepare(cache, env.Toolchain, overlay.Simulation); err != nil {
		return patch, env, err
	}
	if user := line.userOverlay(env.GOFLAGS); user != "" {
		patch, err = patch.Merge(user)
	}
	return patch, env, err
}

// patchCache returns where patches are kept. The go command needs no home directory once GOCACHE
// is set, so neither do we.
func patchCache(env goEnv) (string, error) {
	dir, err := os.UserCacheDir()
	if err == nil {
		dir = filepath.Join(dir, "greenhub")
		err = os.MkdirAll(dir, 0o755)
	}
	switch {
	case err == nil:
		return dir, nil
	case filepath.IsAbs(env.GOCACHE): // it can be "off"
		return filepath.Join(env.GOCACHE, "greenhub"), nil
	default:
		return "", fmt.Errorf("no place to keep the patch; set GOCACHE or HOME: %w", err)
	}
}

// goEnv is what the patch depends on, and what else decides whether go has compiled it before.
type goEnv struct {
	overlay.Toolchain
	GOFLAGS, GOARCH, GOCACHE string
}

func readGoEnv() (env goEnv, err error) {
	query := exec.Command("go", "env", "-json", "GOROOT", "GOVERSION", "GOMODCACHE", "GOOS", "GOFLAGS", "GOARCH", "GOCACHE")
	query.Stderr = os.Stderr
	output, err := query.Output()
	if err != nil {
		return env, fmt.Errorf("%s: %w", strings.Join(query.Args, " "), err)
	}
	err = json.Unmarshal(output, &env)
	return env, err
}

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/greenhub/greenhub/internal/overlay"
)

// runGo becomes the go command, so its signals and exit code need no relaying.
func runGo(verb string, args []string) error {
	line, err := parseCommandLine(verb, args)
	if err != nil {
		return err
	}
	patch, linked, err := prepare(line)
	if err != nil {
		return err
	}
	if patch.Fresh {
		fmt.Fprintln(os.Stderr, "greenhub: compiling the patched standard library; later builds reuse it")
	}
	if linked {
		// The toolchain is chosen. A second switch would go back to the module cache.
		if err := cmp.Or(os.Setenv("GOROOT", patch.GOROOT), os.Setenv("GOTOOLCHAIN", "local")); err != nil {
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
		return fmt.Errorf("overlay takes only -C and -overlay, not %q", line.rest[0])
	}
	patch, linked, err := prepare(line)
	if err != nil {
		return err
	}
	if linked {
		fmt.Fprintf(os.Stderr, "greenhub: go cannot overlay a downloaded toolchain in place; use this overlay with\n\tGOROOT=%s GOTOOLCHAIN=local %[1]s/bin/go\n", patch.GOROOT)
	}
	_, err = fmt.Println(patch.Path)
	return err
}

// prepare returns the overlay for a command line, and whether it applies through
// a link to GOROOT. It enters the -C directory, whose go.mod picks the toolchain.
func prepare(line commandLine) (patch overlay.Overlay, linked bool, err error) {
	if line.dir != "" {
		if err := os.Chdir(line.dir); err != nil {
			return patch, false, err
		}
	}
	env, err := readGoEnv()
	if err != nil {
		return patch, false, err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return patch, false, fmt.Errorf("no place to keep the patch: %w", err)
	}
	cache = filepath.Join(cache, "greenhub")
	if patch, err = overlay.Prepare(cache, env.Toolchain); err != nil {
		return patch, false, err
	}
	if user := cmp.Or(line.overlay, overlayInGOFLAGS(env.GOFLAGS)); user != "" {
		patch, err = patch.Merge(cache, user)
	}
	return patch, patch.GOROOT != env.GOROOT, err
}

type goEnv struct {
	overlay.Toolchain
	GOFLAGS string
}

func readGoEnv() (env goEnv, err error) {
	query := exec.Command("go", "env", "-json", "GOROOT", "GOVERSION", "GOMODCACHE", "GOOS", "GOFLAGS")
	query.Stderr = os.Stderr
	output, err := query.Output()
	if err != nil {
		return env, fmt.Errorf("%s: %w", strings.Join(query.Args, " "), err)
	}
	err = json.Unmarshal(output, &env)
	return env, err
}

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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
	env, err := enter(line)
	if err != nil {
		return err
	}
	// What keeps go from listing the packages fails the build too, which reports it in
	// go's own words. Should that pass, a simulation says which patch it lacks.
	found, _ := findPrograms(line, env)

	kind := overlay.Base
	switch {
	case len(found.simulations) == 0:
	case len(found.services) == 0 || verb == "test":
		kind = overlay.Simulation // one run of go test has one overlay
	case line.writesEachProgram(env.GOFLAGS):
		simulations := line.withPackages(slices.Concat(found.simulations, found.others))
		if err := buildSimulations(simulations, env); err != nil {
			return err
		}
		line = line.withPackages(slices.Concat(found.services, found.others))
	}
	cmd, err := goCommand(line, env, kind)
	if err != nil {
		return err
	}
	return fmt.Errorf("running %s: %w", cmd.Path, syscall.Exec(cmd.Path, cmd.Args, cmd.Environ()))
}

// buildSimulations builds some of a command line's programs in a run of their own, so that
// the others get no simulator.
func buildSimulations(line commandLine, env goEnv) error {
	cmd, err := goCommand(line, env, overlay.Simulation)
	if err != nil {
		return err
	}
	return runChild(cmd)
}

// runChild runs cmd with our output. If that exits with a failure, so does this process.
func runChild(cmd *exec.Cmd) error {
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		os.Exit(exit.ExitCode())
	}
	return err
}

// goCommand returns the go command that carries out line with a patch.
func goCommand(line commandLine, env goEnv, kind overlay.Kind) (*exec.Cmd, error) {
	patch, err := prepare(line, env, kind)
	if err != nil {
		return nil, err
	}
	if patch.FirstUse(fmt.Sprint(env, line.variant)) {
		fmt.Fprintf(os.Stderr, "greenhub: compiling the patched standard library (%s patch); later builds reuse it\n", kind)
	}
	args := slices.Concat([]string{line.verb, "-overlay=" + patch.Path}, kind.Flags(), line.rest)
	cmd := exec.Command(filepath.Join(patch.GOROOT, "bin", "go"), args...)
	cmd.Env = os.Environ()
	linked := patch.GOROOT != env.GOROOT
	if linked {
		cmd.Env = append(cmd.Env, "GOROOT="+patch.GOROOT)
	}
	// The overlay names one GOROOT. If go switched to another, it would build unpatched.
	if linked || line.ownToolchain {
		cmd.Env = append(cmd.Env, "GOTOOLCHAIN=local")
	}
	return cmd, nil
}

func printOverlay(args []string) error {
	line, err := parseCommandLine("overlay", args)
	if err != nil {
		return err
	}
	kind := overlay.Base
	for _, arg := range line.rest {
		if arg != "-sim" && arg != "--sim" {
			return fmt.Errorf("overlay takes only -sim, -C, -overlay and -target, not %q", arg)
		}
		kind = overlay.Simulation
	}
	env, err := enter(line)
	if err != nil {
		return err
	}
	patch, err := prepare(line, env, kind)
	if err != nil {
		return err
	}
	if patch.GOROOT != env.GOROOT {
		fmt.Fprintf(os.Stderr, "greenhub: go cannot overlay a downloaded toolchain in place; use this overlay with\n\tGOROOT=%s GOTOOLCHAIN=local %[1]s/bin/go\n", patch.GOROOT)
	}
	_, err = fmt.Println(patch.Path)
	return err
}

// enter goes to the -C directory, whose go.mod picks the toolchain, and returns go's settings there.
func enter(line commandLine) (goEnv, error) {
	if line.dir != "" {
		if err := os.Chdir(line.dir); err != nil {
			return goEnv{}, err
		}
	}
	return readGoEnv()
}

// prepare returns the overlay that holds a patch, and the user's own overlay if there is one.
func prepare(line commandLine, env goEnv, kind overlay.Kind) (overlay.Overlay, error) {
	cache, err := patchCache(env)
	if err != nil {
		return overlay.Overlay{}, err
	}
	patch, err := overlay.Prepare(cache, env.Toolchain, kind)
	if err != nil {
		return overlay.Overlay{}, err
	}
	if user := line.userOverlay(env.GOFLAGS); user != "" {
		return patch.Merge(user)
	}
	return patch, nil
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

package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/greenhub/greenhub/internal/patch/overlay"
	"github.com/greenhub/greenhub/internal/sim/suite"
)

// importFile is the file that an overlay adds to the tests of each package.
const importFile = "greenhub_explore_test.go"

// runExplore is go test, with each test binary told to search.
func runExplore(args []string) error {
	settings, line, err := parseExplore(args)
	if errors.Is(err, flag.ErrHelp) {
		fmt.Print(usage)
		return nil
	}
	if err != nil {
		return err
	}
	env, err := enter(line)
	if err != nil {
		return err
	}
	if env.GOOS != "linux" || env.GOARCH != "amd64" && env.GOARCH != "arm64" {
		return fmt.Errorf("explore needs Linux on amd64 or arm64, not %s/%s; run it in a container or a virtual machine", env.GOOS, env.GOARCH)
	}
	code, err := explore(settings, line, env)
	if err == nil && code != 0 {
		os.Exit(code)
	}
	return err
}

// explore returns the exit code of go test.
func explore(settings suite.Settings, line commandLine, env goEnv) (code int, err error) {
	packages, err := findTested(line, env)
	if err != nil {
		return 0, err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	dir, err := os.MkdirTemp("", "greenhub-explore-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	imports, err := writeImports(dir, packages, line.userOverlay(env.GOFLAGS))
	if err != nil {
		return 0, err
	}
	gcflags, err := callAtomics(line, env)
	if err != nil {
		return 0, err
	}
	line.rest = slices.Insert(line.rest, line.afterGcflags, gcflags...)
	line.overlay = &imports
	// The search has limits of its own, and a cached result would list nothing. The user's flags come later, and win.
	line.rest = append([]string{"-timeout=0", "-count=1"}, line.rest...)
	cmd, err := goCommand(line, env, overlay.Simulation)
	if err != nil {
		return 0, err
	}
	settings.Journal = filepath.Join(dir, "journal")
	if settings.Budget > 0 && len(packages) > 1 {
		settings.Tests = countTests(ctx, cmd, settings)
	}
	p := newProgress(os.Stdout, os.Stderr)
	err = search(ctx, cmd, settings, p)
	p.printSummary()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return max(exit.ExitCode(), 1), nil
	}
	return 0, err
}

// countTests returns how many tests goTest selects in all its packages. Only their binaries can tell.
func countTests(ctx context.Context, goTest *exec.Cmd, settings suite.Settings) int {
	settings.CountOnly = true
	p := newProgress(io.Discard, io.Discard)
	_ = search(ctx, goTest, settings, p) // What fails now fails again, and is reported then.
	return p.tests
}

// search runs a copy of goTest with a new journal, and has p follow that.
func search(ctx context.Context, goTest *exec.Cmd, settings suite.Settings, p *progress) error {
	journal, err := os.Create(settings.Journal)
	if err != nil {
		return err
	}
	defer journal.Close()
	cmd := exec.CommandContext(ctx, goTest.Path, goTest.Args[1:]...)
	cmd.Env = append(slices.Clip(goTest.Env), suite.SettingsVariable+"="+settings.Encode())
	// Go test passes no signal on to its test binaries, but they end once the journal is gone.
	cmd.Cancel = func() error { return errors.Join(cmd.Process.Signal(os.Interrupt), os.Remove(settings.Journal)) }
	return p.follow(cmd, journal)
}

// findTested returns those of line's packages that have tests.
func findTested(line commandLine, env goEnv) ([]listedPackage, error) {
	if slices.ContainsFunc(line.packages, func(name string) bool { return strings.HasSuffix(name, ".go") }) {
		return nil, errors.New("explore takes packages, not files; name the files' directory, and choose tests with -run")
	}
	query := lister{env: env, flags: line.importFlags}
	if line.overlay != nil {
		query.flags = append(query.flags, "-overlay="+*line.overlay)
	}
	if _, err := query.run(slices.Concat([]string{"list", "-deps"}, query.flags, []string{simPackage})...); err != nil {
		return nil, fmt.Errorf("explore needs greenhub in the module; add it with: go get -tool %s\n%w", commandPackage, err)
	}
	packages, err := query.list(line.packages)
	packages = slices.DeleteFunc(packages, func(p listedPackage) bool { return len(p.TestGoFiles)+len(p.XTestGoFiles) == 0 })
	for _, p := range packages {
		if !p.Standard && strings.HasPrefix(p.Dir, env.GOMODCACHE+string(filepath.Separator)) {
			return nil, fmt.Errorf("%s is in the module cache, where go lets nothing be added to its tests; explore a copy of its module", p.ImportPath)
		}
	}
	return packages, err
}

// writeImports writes an overlay in dir that makes the tests of each package import package sim, and
// returns its path. It has the entries of the user's own overlay too, unless that path is empty.
func writeImports(dir string, packages []listedPackage, usersOverlay string) (string, error) {
	manifest := struct{ Replace map[string]string }{map[string]string{}}
	if usersOverlay != "" {
		text, err := os.ReadFile(usersOverlay)
		if err == nil {
			err = json.Unmarshal(text, &manifest)
		}
		if err != nil {
			return "", fmt.Errorf("reading the overlay %s: %w", usersOverlay, err)
		}
	}
	for _, p := range packages {
		source := filepath.Join(dir, p.Name+".go")
		text := fmt.Appendf(nil, "package %s_test\n\nimport _ %q\n", p.Name, simPackage)
		if err := os.WriteFile(source, text, 0o644); err != nil {
			return "", err
		}
		manifest.Replace[filepath.Join(p.Dir, importFile)] = source
	}
	text, err := json.Marshal(manifest)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, text, 0o644)
}

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/greenhub/greenhub/internal/patch/overlay"
	"github.com/greenhub/greenhub/internal/sim/suite"
	_ "github.com/greenhub/greenhub/sim" // so that a module which has this tool can build that package
)

// importFile is the file that an overlay adds to the tests of each package.
const importFile = "greenhub_explore_test.go"

// runExplore is go test, with each test binary told to search.
func runExplore(args []string) error {
	settings, line, err := parseExplore(args)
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
	dir, err := os.MkdirTemp("", "greenhub-explore-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	imports, err := writeImports(dir, packages, line.userOverlay(env.GOFLAGS))
	if err != nil {
		return 0, err
	}
	line.overlay = &imports
	// The search has limits of its own, and a cached result would list nothing. The user's flags come later, and win.
	line.rest = append([]string{"-timeout=0", "-count=1"}, line.rest...)
	cmd, err := goCommand(line, env, overlay.Simulation)
	if err != nil {
		return 0, err
	}
	journal, err := os.Create(filepath.Join(dir, "journal"))
	if err != nil {
		return 0, err
	}
	defer journal.Close()
	settings.Journal = journal.Name()
	settings.Budget = divide(settings.Budget, len(packages))
	cmd.Env = append(cmd.Env, suite.SettingsVariable+"="+settings.Encode())

	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // go test gets it too, and the summary follows its end
	err = runWithProgress(cmd, journal)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return max(exit.ExitCode(), 1), nil
	}
	return 0, err
}

// divide shares a budget out, and never turns it into none.
func divide(budget time.Duration, ways int) time.Duration {
	if budget == 0 {
		return 0
	}
	return max(budget/time.Duration(max(ways, 1)), 1)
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

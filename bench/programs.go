package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// An entrant is a server in a network case.
type entrant struct {
	name    string
	program string   // a key of builds or of pythons, or a name to find on PATH
	script  string   // for an interpreter to run
	args    []string // after those that the workload gives
	needs   string   // an outside program that sends it load or serves it, if any
}

// only keeps the entrants with the given names.
func only(all []entrant, names ...string) []entrant {
	return slices.DeleteFunc(all, func(e entrant) bool { return !slices.Contains(names, e.name) })
}

const root = "github.com/greenhub/greenhub"

// builds gives the tool, flags and package of each program built from source.
var builds = map[string][]string{
	"greenhub":          {"go", root + "/cmd/greenhub"},
	"serve":             {"go", "./contender/serve"},
	"patched":           {"greenhub", "./contender/serve"},
	"ported":            {"greenhub", "-tags=ported", "./contender/serve"},
	"micro":             {"go", "./contender/micro"},
	"micro-patched":     {"greenhub", "./contender/micro"},
	"sim-patched":       {"greenhub", "-tags=simulator", "./contender/serve"},
	"sim-micro-patched": {"greenhub", "-tags=simulator", "./contender/micro"},
	"gnet":              {"go", "./contender/gnet"},
	"fasthttp":          {"go", "./contender/fasthttp"},
	"kv-channel":        {"go", root + "/examples/kv"},
	"kv-coroutine":      {"go", root + "/examples/kv"},
	"shop":              {"go", "./contender/shop"},
	"shop-patched":      {"greenhub", "./contender/shop"},
	"kvtwin":            {"go", "./contender/kvtwin"},
}

// pythons gives the modules that each use of Python needs.
var pythons = map[string][]string{"gevent": {"gevent"}, "gevent-redis": {"gevent", "redis"}}

// profilable lists the programs that have the flag -cpuprofile.
var profilable = []string{"serve", "patched", "ported", "shop", "shop-patched", "kv-channel", "kv-coroutine"}

var errMissing = errors.New("not installed")

// programs builds or finds each program once, when it is first wanted.
type programs struct {
	dir      string // for what is built
	progress io.Writer
	found    map[string][]string
}

// find fails unless every name that is not empty has a command.
func (p *programs) find(names ...string) error {
	for _, name := range names {
		if name == "" {
			continue
		}
		if _, err := p.command(name); err != nil {
			return err
		}
	}
	return nil
}

func (p *programs) command(name string) (command []string, err error) {
	switch {
	case p.found[name] != nil:
		return p.found[name], nil
	case builds[name] != nil:
		command, err = p.build(name)
	case pythons[name] != nil:
		command, err = findPython(pythons[name])
	default:
		if _, err := exec.LookPath(name); err != nil {
			return nil, fmt.Errorf("%s is %w", name, errMissing)
		}
		command = []string{name}
	}
	p.found[name] = command
	return command, err
}

func (p *programs) build(name string) ([]string, error) {
	if _, err := os.Stat("contender/serve"); err != nil {
		return nil, fmt.Errorf("the servers are built from source, so run this as 'go -C bench run .': %w", err)
	}
	tool, err := p.command(builds[name][0])
	if err != nil {
		return nil, err
	}
	fmt.Fprintln(p.progress, "building", name)
	binary := filepath.Join(p.dir, name)
	args := []string{"build", "-o", binary}
	if baton, ok := kvBatons[name]; ok {
		overlay, err := overlayKV(p.dir, baton)
		if err != nil {
			return nil, err
		}
		args = append(args, overlay)
	}
	if out, err := output(15*time.Minute, tool[0], append(args, builds[name][1:]...)...); err != nil {
		return nil, fmt.Errorf("building %s: %w\n%s", name, err, out)
	}
	return []string{binary}, nil
}

// findPython also tries the system's Python, since another may be first on PATH.
func findPython(modules []string) ([]string, error) {
	for _, python := range []string{"python3", "/usr/bin/python3"} {
		if _, err := output(time.Minute, python, "-c", "import "+strings.Join(modules, ",")); err == nil {
			return []string{python}, nil
		}
	}
	return nil, fmt.Errorf("a Python module is %w; Debian has python3-%s", errMissing, strings.Join(modules, " and python3-"))
}

func output(limit time.Duration, program string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return exec.CommandContext(ctx, program, args...).CombinedOutput()
}

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// simPackage is the only way into a simulation, so only a program that imports it needs the simulator.
const simPackage = "github.com/greenhub/greenhub/sim"

const commandPackage = "github.com/greenhub/greenhub/cmd/greenhub"

// programs are what a command line links, by the patch that each needs.
type programs struct {
	services, simulations []string

	// others are the rest of its packages: libraries, which its flags apply to, and
	// those that go will refuse.
	others []string
}

// listedPackage is what go list says of a package.
type listedPackage struct {
	ImportPath, Name, Dir     string
	Standard                  bool
	TestGoFiles, XTestGoFiles []string
	Deps                      []string
	GoFiles, CgoFiles         []string
	Match                     []string // the patterns that name it
}

// isPassedOver reports whether a build ignores p, which has only tests and is not asked for by name.
func (p listedPackage) isPassedOver() bool {
	isName := func(pattern string) bool { return !strings.Contains(pattern, "...") }
	return p.Name != "" && len(p.GoFiles)+len(p.CgoFiles) == 0 && !slices.ContainsFunc(p.Match, isName)
}

// findPrograms asks go what a command line's packages import. Under go test, the
// programs are the test binaries.
func findPrograms(line commandLine, env goEnv) (programs, error) {
	query := lister{env: env, flags: line.importFlags}
	if line.verb == "test" {
		query.flags = append(query.flags, "-test")
	}
	if line.overlay != nil {
		query.flags = append(query.flags, "-overlay="+*line.overlay)
	}
	var packages []listedPackage
	var err error
	version := line.version()
	if version == "" {
		packages, err = query.list(line.packages)
	} else {
		packages, err = query.listAtVersion(line.packages)
	}

	var found programs
	for _, p := range packages {
		isLinked := p.Name == "main" && (line.verb != "test" || strings.HasSuffix(p.ImportPath, ".test"))
		switch {
		case p.isPassedOver():
		case !isLinked && version != "": // go refuses a library at a version
		case !isLinked:
			found.others = append(found.others, p.ImportPath)
		case slices.ContainsFunc(p.Deps, isSimPackage):
			found.simulations = append(found.simulations, p.ImportPath+version)
		default:
			found.services = append(found.services, p.ImportPath+version)
		}
	}
	return found, err
}

// isSimPackage also knows the package when it is compiled again for a test, as "sim [p.test]".
func isSimPackage(dependency string) bool {
	path, _, _ := strings.Cut(dependency, " ")
	return path == simPackage
}

// lister runs go list as the build will see the packages.
type lister struct {
	env      goEnv
	flags    []string
	dir      string   // empty for the current one
	settings []string // for its environment
}

func (l lister) list(patterns []string) ([]listedPackage, error) {
	args := []string{"list", "-e", "-buildvcs=false", "-json=ImportPath,Name,Dir,Standard,Deps,TestGoFiles,XTestGoFiles,GoFiles,CgoFiles,Match"}
	output, err := l.run(slices.Concat(args, l.flags, []string{"--"}, patterns)...)
	if err != nil {
		return nil, err
	}
	var packages []listedPackage
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p listedPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, fmt.Errorf("reading the output of go list: %w", err)
		}
		packages = append(packages, p)
	}
	return packages, nil
}

// listAtVersion is list for patterns with a version, which go list refuses. It lists them in
// a module that requires nothing else, as go install does.
func (l lister) listAtVersion(versioned []string) ([]listedPackage, error) {
	dir, err := os.MkdirTemp("", "greenhub-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module greenhub-imports\n"), 0o644); err != nil {
		return nil, err
	}
	l.dir = dir
	l.settings = []string{"GOWORK=off"}
	l.flags = append(l.flags, "-mod=mod", "-overlay=")
	if _, err := l.run(append([]string{"get", "-overlay=", "--"}, versioned...)...); err != nil {
		return nil, err
	}
	var patterns []string
	for _, pattern := range versioned {
		path, _, _ := strings.Cut(pattern, "@")
		patterns = append(patterns, path)
	}
	return l.list(patterns)
}

// run returns the output of the go command that will make the build.
func (l lister) run(args ...string) ([]byte, error) {
	var complaint strings.Builder
	cmd := exec.Command(filepath.Join(l.env.GOROOT, "bin", "go"), args...)
	cmd.Dir = l.dir
	cmd.Env = slices.Concat(cmd.Environ(), []string{"GOTOOLCHAIN=local"}, l.settings)
	cmd.Stderr = &complaint
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w\n%s", args[0], err, &complaint)
	}
	return output, nil
}

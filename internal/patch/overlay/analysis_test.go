package overlay

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"go/token"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var analyse = flag.Bool("analyse", false, "run go vet and golangci-lint on the files of _std")

// A variant is one build of the patched standard library.
type variant struct {
	release string
	kind    Kind
	target  string
	lint    bool
}

// variants are builds that .ci/run compiles anyway, up to package net.
// The linter is slow, and cannot read a release newer than the one that built it,
// so it runs once for each patch.
func variants() (all []variant) {
	all = append(all, variant{releases[0], Base, "linux-without-race", false})
	for _, kind := range Kinds {
		all = append(all, variant{releases[0], kind, "linux", true})
		all = append(all, variant{releases[0], kind, "darwin", false})
		for _, release := range releases[1:] {
			all = append(all, variant{release, kind, "linux", false})
		}
	}
	return all
}

// The netgo tag keeps cgo out of package net. Its cached output names the files of whichever
// tree compiled it first, and the analysers would fail to open those.
var targetSettings = map[string][]string{
	"linux":              {"GOFLAGS=" + os.Getenv("GOFLAGS") + " -race -tags=netgo"},
	"linux-without-race": {"GOFLAGS=" + os.Getenv("GOFLAGS") + " -tags=netgo"},
	"darwin":             {"GOOS=darwin", "GOARCH=arm64"},
}

// Every run must report this file. That shows that the analysers reach our files, and that their findings reach us.
const (
	plantedFile   = "database/sql/greenhub_planted.go"
	plantedSource = "package sql\n\nimport \"fmt\"\n\nvar _ = fmt.Sprintf(\"%d\", \"text\")\n"
)

func TestAddedFilesPassVetAndLint(t *testing.T) {
	if !*analyse {
		t.Skip("it compiles the patched standard library several times; give -analyse to run it")
	}
	ran := 0
	built := map[string]bool{}
	for _, v := range variants() {
		t.Run(fmt.Sprintf("%s,%s,%s", v.release, v.kind, v.target), func(t *testing.T) {
			ran++
			tree := newPatchedTree(t, v)
			for _, name := range tree.builtFiles(t) {
				built[name] = true
			}
			tree.report(t, "go vet", tree.vet(t))
			if v.lint {
				tree.report(t, "golangci-lint", tree.lint(t))
			}
		})
	}
	if ran < len(variants()) {
		return // -run chose among them
	}
	for _, kind := range Kinds {
		for name := range must(kind.AddedFiles()) {
			if !built[name] {
				t.Errorf("_std/%s is in none of the variants, so nothing analyses it", name)
			}
		}
	}
}

// A patchedTree is a GOROOT of links to a real one, with the overlay's files in place.
// The linter reads source from the disk, so the -overlay flag would not reach it.
type patchedTree struct {
	root     string
	env      []string
	added    map[string][]byte
	packages []string // that have added files
}

func newPatchedTree(t *testing.T, v variant) patchedTree {
	t.Helper()
	tc := toolchainFor(t, v.release)
	files := must(Patch(tc.GOROOT, v.kind))
	files[plantedFile] = []byte(plantedSource)
	tree := patchedTree{root: t.TempDir(), added: must(v.kind.AddedFiles())}
	for name, content := range files {
		write(t, filepath.Join(tree.root, "src", name), string(content))
	}
	linkMissing(t, tc.GOROOT, tree.root)

	packages := map[string]bool{}
	for name := range tree.added {
		packages[path.Dir(name)] = true
	}
	tree.packages = slices.Sorted(maps.Keys(packages))
	searchPath := filepath.Join(tree.root, "bin") + string(filepath.ListSeparator) + os.Getenv("PATH")
	tree.env = append(os.Environ(), "GOROOT="+tree.root, "GOTOOLCHAIN=local", "PATH="+searchPath)
	tree.env = append(tree.env, targetSettings[v.target]...)
	return tree
}

// linkMissing gives the directory to a link for everything in from that it lacks, at any depth.
// It leaves out Go's tests of the patched packages, for which go vet would compile each again.
func linkMissing(t *testing.T, from, to string) {
	t.Helper()
	for _, entry := range must(os.ReadDir(from)) {
		if strings.HasSuffix(entry.Name(), "_test.go") {
			continue
		}
		original := filepath.Join(from, entry.Name())
		link := filepath.Join(to, entry.Name())
		existing, err := os.Stat(link)
		if os.IsNotExist(err) {
			err = os.Symlink(original, link)
		} else if err == nil && existing.IsDir() {
			linkMissing(t, original, link)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// run runs a program on the tree's packages.
func (tree patchedTree) run(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, slices.Concat(args, tree.packages)...)
	cmd.Dir = filepath.Join(tree.root, "src")
	cmd.Env = tree.env
	return outputOf(t, cmd)
}

func (tree patchedTree) goCommand() string { return filepath.Join(tree.root, "bin", "go") }

// builtFiles returns the files that the build constraints select.
func (tree patchedTree) builtFiles(t *testing.T) []string {
	const format = "{{range .GoFiles}}{{$.ImportPath}}/{{.}} {{end}}"
	return strings.Fields(string(tree.run(t, tree.goCommand(), "list", "-f", format)))
}

// A finding is what an analyser says of a line.
type finding struct{ file, line, check, message string }

func (tree patchedTree) vet(t *testing.T) (findings []finding) {
	t.Helper()
	reports := json.NewDecoder(bytes.NewReader(tree.run(t, tree.goCommand(), "vet", "-json")))
	for reports.More() {
		var byPackage map[string]map[string][]struct{ Posn, Message string }
		err := reports.Decode(&byPackage)
		if err != nil {
			t.Fatalf("go vet's output: %v", err)
		}
		for _, byCheck := range byPackage {
			for check, diagnostics := range byCheck {
				for _, d := range diagnostics {
					file, line, _ := strings.Cut(d.Posn, ":")
					findings = append(findings, finding{file, line, check, d.Message})
				}
			}
		}
	}
	return findings
}

func (tree patchedTree) lint(t *testing.T) (findings []finding) {
	t.Helper()
	output := tree.run(t, "golangci-lint", "run", "--config", must(filepath.Abs("../../../.golangci.yml")),
		"--allow-parallel-runners", "--path-mode=abs",
		"--issues-exit-code=0", "--show-stats=false", "--output.json.path=stdout")
	var result struct {
		Issues []struct {
			FromLinter, Text string
			Pos              token.Position
		}
	}
	err := json.Unmarshal(output, &result)
	if err != nil {
		t.Fatalf("golangci-lint's output: %v\n%s", err, output)
	}
	for _, issue := range result.Issues {
		findings = append(findings, finding{issue.Pos.Filename, fmt.Sprint(issue.Pos.Line), issue.FromLinter, issue.Text})
	}
	return findings
}

// report fails t for each finding in a file of ours, and if the planted fault is not among the findings.
func (tree patchedTree) report(t *testing.T, analyser string, findings []finding) {
	t.Helper()
	foundPlanted := false
	for _, f := range findings {
		name := underSource(f.file)
		switch {
		case f.check == "typecheck": // the linter then analyses nothing
			t.Errorf("%s: %s:%s: %s", analyser, f.file, f.line, f.message)
		case f.check == "unsafeptr" && path.Dir(name) == "runtime": // as in .golangci.yml
		case name == plantedFile:
			foundPlanted = true
		case tree.added[name] != nil:
			t.Errorf("%s: _std/%s:%s: %s (%s)", analyser, name, f.line, f.message, f.check)
		}
	}
	if !foundPlanted {
		t.Errorf("%s did not report the fault planted in %s", analyser, plantedFile)
	}
}

// underSource returns a file's path under GOROOT/src. A cached finding may name the tree of an earlier run.
func underSource(file string) string {
	const source = "/src/"
	start := strings.LastIndex(file, source)
	if start < 0 {
		return file
	}
	return file[start+len(source):]
}

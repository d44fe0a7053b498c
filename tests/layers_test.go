// Package tests holds the suites that span the whole library.
package tests

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/greenhub/greenhub/"

var project = os.DirFS("..")

// layers gives each folder in the table of docs/contributing/architecture.md its row, counting from the top.
type layers map[string]int

func readLayers(t *testing.T) layers {
	page, err := fs.ReadFile(project, "docs/contributing/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "\n## The layers")
	section, _, _ = strings.Cut(section, "\n## ")
	rows := layers{}
	for row, cell := range regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(section, -1) {
		for _, name := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(cell, -1) {
			rows[name[1]] = row
		}
	}
	return rows
}

// folderOf returns the innermost folder of the table that has pkg in it, or ".".
func (l layers) folderOf(pkg string) string {
	for ; pkg != "."; pkg = path.Dir(pkg) {
		if _, listed := l[pkg]; listed {
			break
		}
	}
	return pkg
}

// importsOf returns the packages of ours that a file imports, whatever its build tags.
func importsOf(t *testing.T, name string) (packages []string) {
	source, err := fs.ReadFile(project, name)
	if err != nil {
		t.Fatal(err)
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
		if pkg, ours := strings.CutPrefix(imported, module); ours {
			packages = append(packages, pkg)
		}
	}
	return packages
}

// sourceFiles returns the Go files that are in a folder and are no tests.
func sourceFiles(t *testing.T) (names []string) {
	err := fs.WalkDir(project, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testdata":
			return fs.SkipDir
		case path.Ext(name) == ".go" && path.Dir(name) != "." && !strings.HasSuffix(name, "_test.go"):
			names = append(names, name)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func TestImportsPointDown(t *testing.T) {
	rows, used := readLayers(t), map[string]bool{}
	for _, name := range sourceFiles(t) {
		from := rows.folderOf(path.Dir(name))
		if from == "." {
			t.Errorf("%s is in no layer of docs/contributing/architecture.md", name)
			continue
		}
		used[from] = true
		for _, pkg := range importsOf(t, name) {
			if to := rows.folderOf(pkg); to != from && rows[to] <= rows[from] {
				t.Errorf("%s imports %s, which docs/contributing/architecture.md does not put below %s", name, pkg, from)
			}
		}
	}
	for folder := range rows {
		if !used[folder] {
			t.Errorf("docs/contributing/architecture.md has a layer %s with no code", folder)
		}
	}
}

func TestInternalHasNineFolders(t *testing.T) {
	got, err := fs.Glob(project, "internal/*")
	want := strings.Fields(`internal/base internal/http internal/inspect internal/patch internal/sched
		internal/sim internal/testkit internal/transport internal/vet`)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

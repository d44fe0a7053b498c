package overlay

import (
	"bytes"
	"go/format"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var findGOROOT = sync.OnceValues(exec.Command("go", "env", "GOROOT").Output)

func goroot(t *testing.T) string {
	t.Helper()
	return strings.TrimSpace(string(must(findGOROOT())))
}

// must is for set-up that fails only on a broken machine.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := writeAtomically(path, []byte(content)); err != nil {
		t.Fatal(err)
	}
	return path
}

// copyOfGOROOT holds just the files that the patch edits.
func copyOfGOROOT(t *testing.T) Toolchain {
	root := t.TempDir()
	for _, e := range Simulation.edits() {
		write(t, filepath.Join(root, "src", e.file), string(must(os.ReadFile(filepath.Join(goroot(t), "src", e.file)))))
	}
	return Toolchain{GOROOT: root, GOVERSION: "go1.26.0", GOOS: "linux"}
}

func wantRefusal(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got error %v, want one that says %q", err, phrase)
	}
}

func TestEditsKeepLineNumbers(t *testing.T) {
	files := must(Patch(goroot(t), Simulation))
	for _, e := range Simulation.edits() {
		before, after := must(os.ReadFile(filepath.Join(goroot(t), "src", e.file))), files[e.file]
		if bytes.Equal(before, after) || bytes.Count(before, []byte("\n")) != bytes.Count(after, []byte("\n")) {
			t.Errorf("%s is unchanged, or its line count is not", e.file)
		}
	}
	for name, source := range files {
		if _, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution); err != nil {
			t.Error(err)
		}
	}
}

func TestAddedFilesAreFormattedAndNew(t *testing.T) {
	added := 0
	err := fs.WalkDir(std, "_std", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		added++
		source := must(std.ReadFile(name))
		if formatted, err := format.Source(source); err != nil || !bytes.Equal(formatted, source) {
			t.Errorf("%s needs gofmt (%v)", name, err)
		}
		if _, err := os.Stat(filepath.Join(goroot(t), "src", strings.TrimPrefix(name, "_std/"))); err == nil {
			t.Errorf("%s hides a file of Go's", name)
		}
		return nil
	})
	if err != nil || added == 0 {
		t.Errorf("walked %d files: %v", added, err)
	}
}

func TestEachKindOfEdit(t *testing.T) {
	for _, c := range []struct {
		edit         edit
		source, want string
	}{
		{edit{"", "f", prepend, "g()"}, "package p; /* func f() {} */ func f() {}", "package p; /* func f() {} */ func f() { g();}"},
		{edit{"", "f", prepend, "runtime.G()"}, "package p; func f() {}", `package p; import "runtime"; func f() { runtime.G();}`},
		{edit{"", "f", prepend, "runtime.G()"}, `package p; import "runtime"; func f() {}`, `package p; import "runtime"; func f() { runtime.G();}`},
		{edit{"", "f", prepend, "runtime.G()"}, "package runtime; func f() {}", "package runtime; func f() { G();}"},
		{edit{"", "T.f", wrap, ""}, "package p; func f() {}; func (*T) f() {}", "package p; func f() {}; func (*T) fUnpatched() {}"},
		{edit{"", "f", wrap, ""}, "package p\n//go:linknamestd f\nfunc f()", "package p\n//\nfunc fUnpatched()"},
		{edit{"", "T", addField, "b B"}, "package p; type T struct {\na A\n}", "package p; type T struct {\na A\nb B; }"},
		{edit{"", "T.a", retype, "B"}, "package p; type T struct { a A; c A }", "package p; type T struct { a B; c A }"},
	} {
		if got, err := applyEdits("p.go", []byte(c.source), []edit{c.edit}); string(got) != c.want {
			t.Errorf("%v gave %q, %v, want %q", c.edit, got, err, c.want)
		}
	}
}

func TestEditsOfOneDeclarationApplyInOrder(t *testing.T) {
	edits := []edit{{"", "f", prepend, "a()"}, {"", "f", finish, "b()"}, {"", "f", prepend, "c()"}, {"", "f", finish, "d()"}}
	got, err := applyEdits("p.go", []byte("package p; func f() {}"), edits)
	if want := "package p; func f() { c(); a();b(); d(); }"; string(got) != want {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

func TestRefusalsLeaveNoPatch(t *testing.T) {
	tc, cache := copyOfGOROOT(t), t.TempDir()
	refuse := func(tc Toolchain, phrase string) {
		t.Helper()
		_, err := Prepare(cache, tc, Simulation)
		wantRefusal(t, err, phrase)
		if left := must(os.ReadDir(cache)); len(left) > 0 {
			t.Errorf("the refusal left %v", left)
		}
	}
	for _, release := range []string{"go1.25.3", "go1.99.0", "go1.260", "devel +abc", ""} {
		refuse(Toolchain{tc.GOROOT, release, "", "linux"}, "set GOTOOLCHAIN")
	}
	refuse(Toolchain{tc.GOROOT, tc.GOVERSION, "", "windows"}, "not windows")
	refuse(Toolchain{t.TempDir(), tc.GOVERSION, "", "linux"}, "does not match the patch")
	for source, phrase := range map[string]string{
		"package time": "time/sleep.go declares AfterFunc 0 times",
		"package time; func AfterFunc() {}; func AfterFunc() {}": "AfterFunc 2 times",
		"package time; func AfterFunc(":                          "does not match the patch",
	} {
		write(t, filepath.Join(tc.GOROOT, "src/time/sleep.go"), source)
		refuse(tc, phrase)
	}
}

func TestAcceptedReleases(t *testing.T) {
	for _, release := range []string{"go1.26.0", "go1.27rc1", "go1.26.8 X:jsonv2", "go1.27.3-X:nodwarf5"} {
		if err := (Toolchain{GOVERSION: release, GOOS: "linux"}).check(); err != nil {
			t.Error(err)
		}
	}
}

func TestBasePatchLeavesTheSimulatorsFilesAlone(t *testing.T) {
	patches := map[Kind]map[string][]byte{}
	for _, kind := range Kinds {
		patches[kind] = must(Patch(goroot(t), kind))
		edited := map[string]bool{}
		for _, e := range kind.edits() {
			edited[e.file] = true
		}
		t.Logf("the %s patch makes %d edits in %d files, and adds %d files", kind, len(kind.edits()), len(edited), len(patches[kind])-len(edited))
	}
	for _, name := range []string{
		"time/time.go", "math/rand/v2/rand.go", "crypto/internal/sysrand/rand.go", "internal/runtime/maps/runtime.go", "runtime/greenhub_sim.go",
	} {
		if patches[Base][name] != nil || patches[Simulation][name] == nil {
			t.Errorf("%s must be in the simulation's patch, and only there", name)
		}
	}
}

package vet

import (
	"fmt"
	"go/types"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/analysis/analysistest"
	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"

	"github.com/greenhub/greenhub/internal/testkit"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// userModule makes a module of testdata/user that requires the real greenhub.
func userModule(t *testing.T) string {
	root := t.TempDir()
	check(os.CopyFS(root, os.DirFS("testdata")))
	ours := string(must(os.ReadFile("../../go.mod")))
	for name, content := range map[string]string{
		"dependency/go.mod": "module example.com/dependency\n",
		"user/go.sum":       string(must(os.ReadFile("../../go.sum"))),
		"user/go.mod": strings.Replace(ours, module, "example.com/user", 1) +
			fmt.Sprintf("require %s v0.0.0\nreplace %[1]s => %q\n", module, must(filepath.Abs("../.."))) +
			"require example.com/dependency v1.0.0\nreplace example.com/dependency => ../dependency\n",
	} {
		check(os.WriteFile(filepath.Join(root, name), []byte(content), 0o644))
	}
	return filepath.Join(root, "user")
}

func goCommand(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("go %v: %v\n%s", args, err, output)
	}
	return string(output)
}

// The packages share one run, since each run reads net/http and all below it.
func TestReports(t *testing.T) {
	testkit.Slow(t, "analyses the standard library")
	t.Parallel()
	analysistest.Run(t, userModule(t), New(),
		"./entries", "./handlers", "./routers", "./waits", "./locks", "./loops", "./store", "./importer", "./clients", "./ported", "./insists",
		"./cancels", "./contexts", "./clusters")
}

func TestFixesMatchAndWork(t *testing.T) {
	testkit.Slow(t, "analyses the standard library")
	t.Parallel()
	dir := userModule(t)
	analysistest.RunWithSuggestedFixes(t, dir, New(), "./fixes", "./cancelfixes")
	for _, golden := range must(filepath.Glob(filepath.Join(dir, "*fixes", "*.golden"))) {
		check(os.Rename(golden, strings.TrimSuffix(golden, ".golden")))
	}
	goCommand(t, dir, "build", "./fixes")

	// A timeout works on a plain goroutine too, so the fixed waits can be run without the patch.
	check(os.Remove(filepath.Join(dir, "cancelfixes", "patched.go")))
	goCommand(t, dir, "test", "-vet=off", "-timeout=1m", "./cancelfixes")
}

// A misspelt or outdated key would only make the analyser quieter.
func TestTablesNameRealThings(t *testing.T) {
	testkit.Slow(t, "compiles every package that the tables name")
	t.Parallel()
	keys := slices.Concat(hubChecks, slices.Collect(maps.Keys(roles)), slices.Collect(maps.Keys(cures)), slices.Collect(maps.Keys(streamers)))
	keys = slices.AppendSeq(keys, maps.Keys(stallingHandlers))
	keys = slices.AppendSeq(append(keys, clusterNewKey, clusterRunKey, cancelledKey), maps.Keys(patchedCures))
	for _, set := range []map[string]bool{
		callbacks, needsHub, starters, parking, adopters, hasNetshimVersion, listeners, dialers, nativeSockets, anySockets, wrappers, lockCalls, exits, defaultRoutes, flushers,
		cancellers, timeouts, nestedScopes, shields, groupSpawns, stopWaits, backgrounds, cancelFuncs, cancelledAnyway,
	} {
		keys = slices.AppendSeq(keys, maps.Keys(set))
	}
	var paths []string
	for _, key := range keys {
		path, _, _ := strings.Cut(key, ".")
		paths = append(paths, strings.Replace(path, "greenhub", module, 1))
	}

	real := map[string]types.Type{}
	for _, pkg := range must(packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, paths...)) {
		for _, name := range pkg.Types.Scope().Names() {
			obj := pkg.Types.Scope().Lookup(name)
			real[key(obj)] = obj.Type()
			for _, method := range typeutil.IntuitiveMethodSet(obj.Type(), nil) {
				real[key(method.Obj())] = method.Type()
			}
		}
	}
	for _, key := range keys {
		if real[key] == nil {
			t.Errorf("there is no %s", key)
		}
	}
	for key := range hasNetshimVersion {
		if twin := strings.Replace(key, "net.", "greenhub/netshim.", 1); !types.Identical(real[key], real[twin]) {
			t.Errorf("%s is a %v, but %s a %v", key, real[key], twin, real[twin])
		}
	}
}

func TestOnlyTheCommandCompilesTheAnalysisTools(t *testing.T) {
	t.Parallel()
	var users []string
	for line := range strings.Lines(goCommand(t, "../..", "list", "-deps", "-f", "{{.ImportPath}} {{.Deps}}", "./...")) {
		if pkg, deps, _ := strings.Cut(line, " "); strings.HasPrefix(pkg, module) && strings.Contains(deps, "golang.org/x/tools/") {
			users = append(users, pkg)
		}
	}
	slices.Sort(users)
	if want := []string{module + "/cmd/greenhub", module + "/internal/testkit/crossvet", module + "/internal/vet"}; !slices.Equal(users, want) {
		t.Errorf("x/tools is needed by %v, want only %v", users, want)
	}
}

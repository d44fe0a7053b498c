// Windows has no patched build, and its hub imports other packages.

//go:build unix

package overlay

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Otherwise a package would be initialised before one that it imports.
func TestFirstPackagesAreWhatTheirUsersImport(t *testing.T) {
	checkImports(t, module+"internal/sched/engine", hubPackages)
	checkImports(t, module+"sim", slices.Concat(hubPackages, simPackages))
}

func checkImports(t *testing.T, user string, first []string) {
	list := func(args ...string) []string {
		args = append([]string{"list", "-f={{if and (not .Standard) (ne .Name `main`)}}{{.ImportPath}}{{end}}"}, args...)
		output, err := exec.CommandContext(t.Context(), "go", args...).Output()
		if err != nil {
			t.Fatal(args, err)
		}
		return slices.Sorted(strings.FieldsSeq(string(output)))
	}
	var patterns []string
	for _, path := range first {
		patterns = append(patterns, path+"/...")
	}
	listed := list(patterns...)
	for _, imported := range list(append([]string{"-deps", user}, patterns...)...) {
		if imported != user && !slices.Contains(listed, imported) {
			t.Errorf("%s needs %s, which does not come first", user, imported)
		}
	}
}

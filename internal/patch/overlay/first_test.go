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
func TestHubPackagesAreWhatTheHubImports(t *testing.T) {
	list := func(args ...string) []string {
		args = append([]string{"list", "-f={{if and (not .Standard) (ne .Name `main`)}}{{.ImportPath}}{{end}}"}, args...)
		output, err := exec.CommandContext(t.Context(), "go", args...).Output()
		if err != nil {
			t.Fatal(args, err)
		}
		return slices.Sorted(strings.FieldsSeq(string(output)))
	}
	var patterns []string
	for _, path := range hubPackages {
		patterns = append(patterns, path+"/...")
	}
	listed := list(patterns...)
	for _, imported := range list(append([]string{"-deps", module + "internal/sched/engine"}, patterns...)...) {
		if !slices.Contains(listed, imported) {
			t.Errorf("hubPackages lacks %s", imported)
		}
	}
}

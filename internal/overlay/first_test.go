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
	if listed, imported := list(patterns...), list("-deps", module+"internal/engine"); !slices.Equal(listed, imported) {
		t.Errorf("hubPackages has\n%v\nand the hub imports\n%v", listed, imported)
	}
}

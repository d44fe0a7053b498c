package core

import (
	"go/build"
	"path"
	"slices"
	"strings"
	"testing"
)

// The core may import plain data structures and what lies below it, and so nothing that fills a seam.
func TestCoreImportsNothingThatImplementsItsSeams(t *testing.T) {
	below := []string{"cancel", "fault", "list", "native", "reactor", "registry", "ring", "timerheap"}
	pkg, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	ours := slices.DeleteFunc(pkg.Imports, func(imported string) bool { return !strings.Contains(imported, "/greenhub/") })
	if len(ours) == 0 {
		t.Fatal("no import of this module was recognised")
	}
	for _, imported := range ours {
		if !slices.Contains(below, path.Base(imported)) {
			t.Errorf("the core imports %s; reach it through Baton, World or Observer", imported)
		}
	}
}

package inspect

import (
	"io/fs"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/petermattis/goid"

	"github.com/greenhub/greenhub/internal/inspect/traceback"
)

func TestOurDependenciesAreNotBlamed(t *testing.T) {
	if location := locate(reflect.ValueOf(goid.Get).Pointer()); location != "" {
		t.Errorf("%s counts as the user's code", location)
	}
}

func TestOnlyTheLibrarysPackagesCountAsTheLibrary(t *testing.T) {
	programs := []string{"bench", "cmd", "compat", "docs", "examples", "tests"}
	err := fs.WalkDir(os.DirFS("../.."), ".", func(name string, _ fs.DirEntry, err error) error {
		isSource := path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go")
		top, _, inFolder := strings.Cut(name, "/")
		if !isSource || !inFolder || strings.Contains(name, "/testdata/") {
			return err
		}
		want := !slices.Contains(programs, top)
		got := IsLibrary(traceback.Frame{Function: modulePath + path.Dir(name) + ".(*T).Method"})
		if got != want {
			t.Errorf("IsLibrary is %v for %s; bring publicPackages up to date", got, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

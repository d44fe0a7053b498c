// Package overlay makes the patched standard library that the greenhub command
// builds with. It reads the user's own GOROOT and never writes there.
package overlay

import (
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// std holds the files that the patch adds, laid out as under GOROOT/src.
//
//go:embed all:_std
var std embed.FS

// Patch returns every file that the patch changes or adds, by its slash-separated
// path under GOROOT/src. It fails as a whole if any edit does not fit.
func Patch(goroot string) (map[string][]byte, error) {
	byFile := map[string][]edit{}
	for _, e := range edits {
		byFile[e.file] = append(byFile[e.file], e)
	}
	files := map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(byFile)) {
		source, err := os.ReadFile(filepath.Join(goroot, "src", name))
		if err == nil {
			files[name], err = applyEdits(name, source, byFile[name])
		}
		if err != nil {
			return nil, fmt.Errorf("the Go source in %s does not match the patch; use an unmodified Go release, or upgrade greenhub: %w", goroot, err)
		}
	}
	first, err := firstPackagesSource(goroot)
	if err != nil {
		return nil, err
	}
	files["runtime/greenhub_first.go"] = first
	added, err := fs.Sub(std, "_std")
	if err != nil {
		return nil, err
	}
	return files, fs.WalkDir(added, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name], err = fs.ReadFile(added, name)
		}
		return err
	})
}

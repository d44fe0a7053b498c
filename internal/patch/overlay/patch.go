// Package overlay makes the patched standard library that the greenhub command
// builds with. It reads the user's own GOROOT and never writes there.
package overlay

import (
	"embed"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// std holds the files that the patch adds, laid out as under GOROOT/src.
//
//go:embed all:_std
var std embed.FS

// Patch returns every file that a patch changes or adds, by its slash-separated
// path under GOROOT/src. It fails as a whole if any edit does not fit.
func Patch(goroot string, kind Kind) (map[string][]byte, error) {
	files, err := kind.AddedFiles()
	if err != nil {
		return nil, err
	}
	byFile := map[string][]edit{}
	for _, e := range kind.edits() {
		byFile[e.file] = append(byFile[e.file], e)
	}
	for _, name := range slices.Sorted(maps.Keys(byFile)) {
		source, err := os.ReadFile(filepath.Join(goroot, "src", name))
		if err == nil {
			files[name], err = applyEdits(name, source, byFile[name])
		}
		if err != nil {
			return nil, fmt.Errorf("the Go source in %s does not match the patch; use an unmodified Go release, or upgrade greenhub: %w", goroot, err)
		}
	}
	if kind == Simulation {
		files["sync/atomic/greenhub_simfunctions.go"] = atomicsSource()
	}
	files["runtime/greenhub_first.go"], err = firstPackagesSource(goroot)
	if err != nil {
		return nil, err
	}
	return files, nil
}

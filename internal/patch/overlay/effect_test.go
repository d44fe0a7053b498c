package overlay

import (
	"go/build"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// An edit that fits its file still does nothing if the go command compiles another.
func TestEveryEditedFileIsCompiled(t *testing.T) {
	for _, e := range Simulation.edits() {
		compiledFor := func(system string) bool {
			target := build.Default
			target.GOOS, target.GOARCH, target.CgoEnabled = system, "amd64", true
			if strings.HasSuffix(e.file, "_32.go") {
				target.GOARCH = "386"
			} else if strings.HasSuffix(e.file, "_arm64.go") {
				target.GOARCH = "arm64"
			}
			dir, name := path.Split(e.file)
			match, err := target.MatchFile(filepath.Join(target.GOROOT, "src", dir), name)
			return match && err == nil
		}
		if !slices.ContainsFunc(systems, compiledFor) {
			t.Errorf("no supported system compiles %s", e.file)
		}
		const covered = "crypto/internal/fips140/drbg/rand.go" // by the edit of sysrand
		if strings.HasPrefix(e.file, "crypto/internal/fips140/") && e.file != covered {
			t.Errorf("GOFIPS140 replaces %s with a snapshot that is not edited", e.file)
		}
	}
}

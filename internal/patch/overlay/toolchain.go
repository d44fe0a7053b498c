package overlay

import (
	"errors"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The releases that the patch has been tested with, and the systems it is written for.
var (
	releases = []string{"go1.26", "go1.27"}
	systems  = []string{"linux", "darwin", "freebsd"}
)

// Toolchain holds the values of `go env` that the patch depends on.
type Toolchain struct{ GOROOT, GOVERSION, GOMODCACHE, GOOS string }

func (tc Toolchain) check() error {
	release, _, _ := strings.Cut(tc.GOVERSION, " ") // experiments may follow
	if !slices.Contains(releases, version.Lang(release)) {
		return fmt.Errorf("the patch is tested with %s, not %s; set GOTOOLCHAIN to one of those, or upgrade greenhub",
			strings.Join(releases, " and "), tc.GOVERSION)
	}
	if !slices.Contains(systems, tc.GOOS) {
		return fmt.Errorf("the patch supports %s, not %s; build with the go command and use the shims",
			strings.Join(systems, ", "), tc.GOOS)
	}
	return nil
}

// overlayableRoot returns a path to GOROOT that the go command accepts overlays
// for. It refuses them in the module cache, where downloaded toolchains live.
func (tc Toolchain) overlayableRoot(cache string) (string, error) {
	if !within(tc.GOMODCACHE, tc.GOROOT) {
		return tc.GOROOT, nil
	}
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	link := filepath.Join(cache, "goroot-"+fingerprint(tc.GOROOT, nil))
	if err := os.Symlink(tc.GOROOT, link); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return link, nil
}

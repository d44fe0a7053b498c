package overlay

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// manifest is the file that the go command's -overlay flag names.
type manifest struct{ Replace map[string]string }

const manifestName = "overlay.json"

// Overlay is a patch on disk.
type Overlay struct {
	Path   string // for the go command's -overlay flag
	GOROOT string // that the go command must run with
	Fresh  bool   // it was not in the cache, so the standard library is yet to be compiled with it
}

// Prepare puts the patch for tc in cache, unless it is there. Entries are named
// by their content and appear atomically, so any number of processes may share
// a cache, and it may be deleted at any time between builds.
func Prepare(cache string, tc Toolchain) (Overlay, error) {
	if err := tc.check(); err != nil {
		return Overlay{}, err
	}
	files, err := Patch(tc.GOROOT)
	if err != nil {
		return Overlay{}, err
	}
	root, err := tc.overlayableRoot(cache)
	if err != nil {
		return Overlay{}, err
	}
	dir := filepath.Join(cache, "patch-"+fingerprint(root, files))
	replace := map[string]string{}
	for name := range files {
		replace[filepath.Join(root, "src", name)] = filepath.Join(dir, name)
	}
	if files[manifestName], err = json.Marshal(manifest{replace}); err != nil {
		return Overlay{}, err
	}
	fresh, err := publish(dir, files)
	return Overlay{Path: filepath.Join(dir, manifestName), GOROOT: root, Fresh: fresh}, err
}

// Merge returns o with the entries of the user's own overlay file added.
func (o Overlay) Merge(cache, userPath string) (Overlay, error) {
	ours, err := readManifest(o.Path)
	if err != nil {
		return o, err
	}
	theirs, err := readManifest(userPath)
	if err != nil {
		return o, err
	}
	for name, replacement := range theirs.Replace {
		// The user's file may be this very overlay, named in GOFLAGS.
		if patched, clash := ours.Replace[filepath.Clean(name)]; clash && patched != replacement {
			return o, fmt.Errorf("%s replaces %s, which the patch must edit; remove that entry", userPath, name)
		}
		ours.Replace[name] = replacement
	}
	merged, err := json.Marshal(ours)
	if err != nil {
		return o, err
	}
	files := map[string][]byte{manifestName: merged}
	dir := filepath.Join(cache, "merged-"+fingerprint("", files))
	o.Path = filepath.Join(dir, manifestName)
	_, err = publish(dir, files)
	return o, err
}

func readManifest(path string) (m manifest, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return m, err
	}
	if err := json.Unmarshal(data, &m); err != nil {
		return m, fmt.Errorf("%s is not an overlay file (see go help build): %w", path, err)
	}
	return m, nil
}

func fingerprint(root string, files map[string][]byte) string {
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q", root)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_, _ = fmt.Fprintf(hash, "%q %d ", name, len(files[name]))
		hash.Write(files[name])
	}
	return fmt.Sprintf("%.12x", hash.Sum(nil))
}

// publish makes dir hold files, and reports whether it did not already.
func publish(dir string, files map[string][]byte) (fresh bool, err error) {
	if _, err := os.Stat(dir); err == nil {
		return false, nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return false, err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), "draft-")
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(draft)
	for name, content := range files {
		path := filepath.Join(draft, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
			return false, err
		}
	}
	if err := os.Rename(draft, dir); err != nil && !errors.Is(err, fs.ErrExist) { // another process was first
		return false, err
	}
	return true, nil
}

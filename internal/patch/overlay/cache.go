package overlay

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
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

	dir string // the cache entry that holds the patched files
}

// Prepare puts a patch for tc in cache, unless it is there. Entries are named
// by their content and files appear atomically, so any number of processes may share
// a cache, and it may be deleted at any time between builds.
func Prepare(cache string, tc Toolchain, kind Kind) (Overlay, error) {
	if err := tc.check(); err != nil {
		return Overlay{}, err
	}
	files, err := Patch(tc.GOROOT, kind)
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
	files[manifestName], err = json.Marshal(manifest{replace})
	if err != nil {
		return Overlay{}, err
	}
	return Overlay{Path: filepath.Join(dir, manifestName), GOROOT: root, dir: dir}, publish(dir, files)
}

// FirstUse notes that o is about to be compiled with the given settings, and
// reports whether it never has been.
func (o Overlay) FirstUse(settings string) bool {
	note, err := os.OpenFile(filepath.Join(o.dir, "used-"+fingerprint(settings, nil)), os.O_CREATE|os.O_EXCL, 0o644)
	return err == nil && note.Close() == nil
}

// Merge returns o with the entries of the user's own overlay file added. Their
// relative paths are resolved now, so the result serves in any directory.
func (o Overlay) Merge(userPath string) (Overlay, error) {
	ours, err := readManifest(o.Path)
	if err != nil {
		return o, err
	}
	theirs, err := readManifest(userPath)
	if err != nil {
		return o, err
	}
	cache := filepath.Dir(o.dir)
	for _, name := range slices.Sorted(maps.Keys(theirs.Replace)) {
		from, fromErr := absolute(name)
		to, toErr := absolute(theirs.Replace[name])
		if err := cmp.Or(fromErr, toErr); err != nil {
			return o, err
		}
		if within(cache, to) {
			continue // from a patch of ours, perhaps an older one, that GOFLAGS names
		}
		earlier, taken := ours.Replace[from]
		if taken && within(cache, earlier) {
			return o, fmt.Errorf("%s replaces %s, which the patch must edit; remove that entry", userPath, name)
		}
		if taken {
			return o, fmt.Errorf("%s replaces %s twice; remove one entry", userPath, from)
		}
		ours.Replace[from] = to
	}
	merged, err := json.Marshal(ours)
	if err != nil {
		return o, err
	}
	files := map[string][]byte{manifestName: merged}
	dir := filepath.Join(cache, "merged-"+fingerprint("", files))
	o.Path = filepath.Join(dir, manifestName)
	return o, publish(dir, files)
}

// absolute keeps the empty path, by which an overlay deletes a file.
func absolute(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	return filepath.Abs(path)
}

func within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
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

// publish makes dir hold files. It trusts nothing that is there: cache cleaners
// remove single files, and an editor that a debugger led here can change them.
func publish(dir string, files map[string][]byte) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if held, err := os.ReadFile(path); err == nil && bytes.Equal(held, content) {
			continue
		}
		if err := writeAtomically(path, content); err != nil {
			return fmt.Errorf("keeping the patch in your cache directory: %w", err)
		}
	}
	return nil
}

func writeAtomically(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "draft-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Chmod(0o644), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

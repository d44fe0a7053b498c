// Windows has no patched build, and cannot rename over a file that is open.

//go:build unix

package overlay

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

// snapshot describes every file and directory under root, down to when it was written.
func snapshot(t *testing.T, root string) map[string]string {
	entries := map[string]string{}
	if err := filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			entries[path] = fmt.Sprint(info.Size(), info.ModTime())
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return entries
}

func wantWhole(t *testing.T, o Overlay, files map[string][]byte) {
	t.Helper()
	m, err := readManifest(o.Path)
	if err != nil {
		t.Error(err)
	}
	for name, want := range files {
		if got, err := os.ReadFile(m.Replace[filepath.Join(o.GOROOT, "src", name)]); string(got) != string(want) {
			t.Errorf("the overlay has the wrong %s (%v)", name, err)
		}
	}
}

func TestPrepareAtOnce(t *testing.T) {
	tc, cache := copyOfGOROOT(t), t.TempDir()
	before, files := snapshot(t, tc.GOROOT), must(Patch(tc.GOROOT, Simulation))
	var all sync.WaitGroup
	for range 3 {
		all.Go(func() { wantWhole(t, must(Prepare(cache, tc, Simulation)), files) })
	}
	all.Wait()
	if entries := must(os.ReadDir(cache)); len(entries) != 1 {
		t.Errorf("the cache holds %v", entries)
	}
	if !maps.Equal(before, snapshot(t, tc.GOROOT)) {
		t.Error("GOROOT was written to")
	}
}

func TestCacheIsReusedRepairedAndKeyedByContent(t *testing.T) {
	tc, cache := copyOfGOROOT(t), t.TempDir()
	first := must(Prepare(cache, tc, Simulation))
	before := snapshot(t, cache)
	if must(Prepare(cache, tc, Simulation)) != first || !maps.Equal(before, snapshot(t, cache)) {
		t.Error("a warm cache was written to")
	}

	write(t, filepath.Join(first.dir, "runtime/proc.go"), "package damaged")
	if err := os.Remove(first.Path); err != nil {
		t.Fatal(err)
	}
	wantWhole(t, must(Prepare(cache, tc, Simulation)), must(Patch(tc.GOROOT, Simulation)))

	source := filepath.Join(tc.GOROOT, "src/time/sleep.go")
	write(t, source, string(must(os.ReadFile(source)))+"// changed\n")
	if must(Prepare(cache, tc, Simulation)).Path == first.Path {
		t.Error("other source got the same overlay")
	}
}

func TestMerge(t *testing.T) {
	tc, cache := copyOfGOROOT(t), t.TempDir()
	o, here := must(Prepare(cache, tc, Simulation)), filepath.Join(tc.GOROOT, "src")
	t.Chdir(here)
	merge := func(replace map[string]string) (Overlay, error) {
		return o.Merge(write(t, "user.json", string(must(json.Marshal(manifest{replace})))))
	}

	want := must(readManifest(o.Path)).Replace
	want[filepath.Join(here, "a.go")], want[filepath.Join(here, "deleted.go")] = filepath.Join(here, "b.go"), ""
	merged := must(merge(map[string]string{
		"a.go": "b.go", "deleted.go": "",
		"runtime/proc.go": filepath.Join(cache, "patch-older/proc.go"), "runtime/gone.go": filepath.Join(cache, "patch-older/gone.go"),
	}))
	if got := must(readManifest(merged.Path)).Replace; !maps.Equal(got, want) {
		t.Errorf("merged to %v, want %v", got, want)
	}
	if again := must(o.Merge(merged.Path)); again != merged {
		t.Errorf("merging %s gave %s", merged.Path, again.Path)
	}

	_, err := merge(map[string]string{"runtime/proc.go": "mine.go"})
	wantRefusal(t, err, "which the patch must edit")
	_, err = merge(map[string]string{"a.go": "b.go", "./a.go": "c.go"})
	wantRefusal(t, err, "twice")
	_, err = o.Merge(write(t, "user.json", "{"))
	wantRefusal(t, err, "not an overlay file")
	_, err = o.Merge("missing.json")
	wantRefusal(t, err, "missing.json")
}

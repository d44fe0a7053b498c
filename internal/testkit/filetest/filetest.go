// Package filetest holds checks that Linux's files and simulated ones must both pass.
package filetest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"
)

// Behaviours are the checks, by name. Each takes an empty directory, by its absolute
// path, and runs on the calling goroutine. One changes the working directory for a while.
var Behaviours = map[string]func(t *testing.T, dir string){
	"offsets":           offsets,
	"append":            appending,
	"holes":             holes,
	"open errors":       openErrors,
	"unlinked but open": unlinked,
	"rename":            rename,
	"hard links":        hardLinks,
	"symbolic links":    symlinks,
	"modes and times":   attributes,
	"large directory":   largeDirectory,
	"trees":             trees,
	"root":              root,
	"temporary files":   temporary,
	"working directory": workingDirectory,
	"copy":              copying,
	"devices":           devices,
}

func offsets(t *testing.T, dir string) {
	f := open(t, dir+"/f", os.O_RDWR|os.O_CREATE)
	defer f.Close()
	equal(t, must(f.WriteString("hello world"))(t), 11)
	must(f.WriteAt([]byte("W"), 6))(t)
	equal(t, must(f.Seek(-5, io.SeekCurrent))(t), 6)
	equal(t, string(must(io.ReadAll(f))(t)), "World")
	n, err := f.ReadAt(make([]byte, 4), 9)
	equal(t, n, 2)
	is(t, err, io.EOF)
	_, err = f.Seek(-1, io.SeekStart)
	is(t, err, syscall.EINVAL)
	is(t, f.Sync(), nil)
}

func appending(t *testing.T, dir string) {
	a, b := open(t, dir+"/f", os.O_WRONLY|os.O_CREATE|os.O_APPEND), open(t, dir+"/f", os.O_WRONLY|os.O_APPEND|os.O_SYNC)
	defer a.Close()
	defer b.Close()
	for i, f := range []*os.File{a, b, a, b} {
		must(f.WriteString(strconv.Itoa(i)))(t)
	}
	equal(t, read(t, dir+"/f"), "0123")
	write(t, dir+"/f", "x")
	must(a.WriteString("y"))(t)
	equal(t, read(t, dir+"/f"), "xy")
}

func holes(t *testing.T, dir string) {
	write(t, dir+"/f", "abcdef")
	is(t, os.Truncate(dir+"/f", 2), nil)
	f := open(t, dir+"/f", os.O_RDWR)
	defer f.Close()
	is(t, f.Truncate(4), nil)
	equal(t, read(t, dir+"/f"), "ab\x00\x00")
	must(f.WriteAt([]byte("z"), 1<<33))(t)
	equal(t, must(f.Stat())(t).Size(), 1<<33+1)
	b := []byte("???")
	must(f.ReadAt(b, 1<<33-2))(t)
	equal(t, string(b), "\x00\x00z")
}

func openErrors(t *testing.T, dir string) {
	write(t, dir+"/f", "")
	for _, c := range []struct {
		name string
		flag int
		want error
	}{
		{"missing", os.O_RDONLY, fs.ErrNotExist},
		{"missing/f", os.O_CREATE, fs.ErrNotExist},
		{"f", os.O_CREATE | os.O_EXCL, fs.ErrExist},
		{"f/g", os.O_RDONLY, syscall.ENOTDIR},
		{".", os.O_WRONLY, syscall.EISDIR},
		{strings.Repeat("n", 256), os.O_CREATE, syscall.ENAMETOOLONG},
	} {
		_, err := os.OpenFile(dir+"/"+c.name, c.flag, 0o600)
		is(t, err, c.want)
	}
	f := open(t, dir+"/f", os.O_RDONLY)
	_, err := f.WriteString("x")
	is(t, err, syscall.EBADF)
	is(t, f.Close(), nil)
	is(t, f.Close(), os.ErrClosed)
}

func unlinked(t *testing.T, dir string) {
	write(t, dir+"/f", "old")
	f := open(t, dir+"/f", os.O_RDONLY)
	defer f.Close()
	is(t, os.Remove(dir+"/f"), nil)
	equal(t, names(t, dir), "")
	write(t, dir+"/f", "new")
	equal(t, string(must(io.ReadAll(f))(t)), "old")
}

func rename(t *testing.T, dir string) {
	is(t, os.MkdirAll(dir+"/d/e", 0o755), nil)
	write(t, dir+"/a", "new")
	write(t, dir+"/d/b", "old")
	is(t, os.Rename(dir+"/a", dir+"/d/b"), nil)
	is(t, os.Rename(dir+"/a", dir+"/c"), fs.ErrNotExist)
	is(t, os.Rename(dir+"/d", dir+"/d/e/d"), syscall.EINVAL)
	is(t, os.Rename(dir+"/d/e", dir+"/d/b"), syscall.ENOTDIR)
	is(t, os.Rename(dir+"/d", dir+"/moved"), nil)
	equal(t, read(t, dir+"/moved/e/../b"), "new")
	equal(t, names(t, dir), "moved")
	d := open(t, dir, os.O_RDONLY)
	defer d.Close()
	is(t, d.Sync(), nil)
}

func hardLinks(t *testing.T, dir string) {
	write(t, dir+"/a", "1")
	write(t, dir+"/other", "1")
	is(t, os.Link(dir+"/a", dir+"/b"), nil)
	is(t, os.Link(dir+"/a", dir+"/b"), fs.ErrExist)
	equal(t, os.SameFile(must(os.Stat(dir+"/a"))(t), must(os.Stat(dir+"/b"))(t)), true)
	equal(t, os.SameFile(must(os.Stat(dir+"/a"))(t), must(os.Stat(dir+"/other"))(t)), false)
	write(t, dir+"/a", "2")
	is(t, os.Remove(dir+"/a"), nil)
	equal(t, read(t, dir+"/b"), "2")
}

func symlinks(t *testing.T, dir string) {
	is(t, os.Symlink("target", dir+"/link"), nil)
	_, err := os.Stat(dir + "/link")
	is(t, err, fs.ErrNotExist)
	write(t, dir+"/link", "through")
	equal(t, read(t, dir+"/target"), "through")
	equal(t, must(os.Readlink(dir+"/link"))(t), "target")
	equal(t, must(os.Lstat(dir+"/link"))(t).Mode().Type(), fs.ModeSymlink)
	equal(t, filepath.Base(must(filepath.EvalSymlinks(dir+"/link"))(t)), "target")
	is(t, os.Symlink(dir+"/loop", dir+"/loop"), nil)
	_, err = os.Stat(dir + "/loop")
	is(t, err, syscall.ELOOP)
}

func attributes(t *testing.T, dir string) {
	name, then := dir+"/f", time.Unix(1e8, 5000)
	write(t, name, "x")
	is(t, os.Chmod(name, 0o751), nil)
	is(t, os.Chown(name, -1, -1), nil)
	is(t, os.Chtimes(name, then, then), nil)
	is(t, os.Chtimes(name, then.Add(time.Hour), time.Time{}), nil)
	info := must(os.Stat(name))(t)
	equal(t, info.Mode(), 0o751)
	equal(t, info.ModTime().UnixNano(), then.UnixNano())
	write(t, name, "y")
	equal(t, must(os.Stat(name))(t).ModTime().Equal(then), false)
}

func largeDirectory(t *testing.T, dir string) {
	const files = 1100 // more than RemoveAll reads at once
	is(t, os.Mkdir(dir+"/d", 0o755), nil)
	for i := range files {
		write(t, dir+"/d/"+strconv.Itoa(i), "")
	}
	equal(t, len(must(os.ReadDir(dir+"/d"))(t)), files)
	is(t, os.Remove(dir+"/d"), syscall.ENOTEMPTY)
	is(t, os.RemoveAll(dir+"/d"), nil)
	equal(t, names(t, dir), "")
}

func trees(t *testing.T, dir string) {
	is(t, os.CopyFS(dir, fstest.MapFS{"a/b/c.txt": {Data: []byte("c")}, "a/d.txt": {Data: []byte("d")}, "e": {}}), nil)
	is(t, fstest.TestFS(os.DirFS(dir), "a/b/c.txt", "a/d.txt", "e"), nil)
	equal(t, must(filepath.Glob(dir+"/*/*.txt"))(t), []string{dir + "/a/d.txt"})
	is(t, os.RemoveAll(dir+"/a"), nil)
	equal(t, names(t, dir), "e")
}

func root(t *testing.T, dir string) {
	is(t, os.Mkdir(dir+"/root", 0o755), nil)
	write(t, dir+"/outside", "")
	r := must(os.OpenRoot(dir + "/root"))(t)
	defer r.Close()
	is(t, r.MkdirAll("a/b", 0o755), nil)
	is(t, r.WriteFile("a/b/f", []byte("x"), 0o644), nil)
	is(t, r.Symlink("a/b", "in"), nil)
	is(t, r.Symlink("../outside", "out"), nil)
	is(t, r.Rename("in/f", "a/g"), nil)
	is(t, r.Chmod("a/g", 0o600), nil)
	equal(t, must(r.Stat("a/g"))(t).Mode(), 0o600)
	equal(t, string(must(r.ReadFile("in/../g"))(t)), "x")
	_, err := r.ReadFile("out")
	equal(t, err != nil, true)
	is(t, r.RemoveAll("a"), nil)
	equal(t, names(t, dir+"/root"), "in out")
}

func temporary(t *testing.T, dir string) {
	sub := must(os.MkdirTemp(dir, ""))(t)
	f := must(os.CreateTemp(sub, "f"))(t)
	defer f.Close()
	equal(t, must(f.Stat())(t).Mode(), 0o600)
	equal(t, must(os.Stat(sub))(t).Mode(), fs.ModeDir|0o700)
	equal(t, names(t, sub), filepath.Base(f.Name()))
}

func workingDirectory(t *testing.T, dir string) {
	before := open(t, ".", os.O_RDONLY)
	defer before.Close()
	is(t, os.Chdir(dir), nil)
	defer func() { is(t, before.Chdir(), nil) }()
	equal(t, must(os.Getwd())(t), must(filepath.EvalSymlinks(dir))(t))
	write(t, "f", "x")
	equal(t, read(t, dir+"/f"), "x")
	is(t, os.Chdir("f"), syscall.ENOTDIR)
}

func copying(t *testing.T, dir string) {
	data := strings.Repeat("0123456789", 10_000)
	write(t, dir+"/from", data)
	from, to := open(t, dir+"/from", os.O_RDONLY), open(t, dir+"/to", os.O_WRONLY|os.O_CREATE)
	defer from.Close()
	defer to.Close()
	must(io.Copy(to, from))(t)
	equal(t, read(t, dir+"/to") == data, true)
}

func devices(t *testing.T, _ string) {
	write(t, os.DevNull, "x")
	equal(t, read(t, os.DevNull), "")
	f := open(t, "/dev/urandom", os.O_RDONLY)
	defer f.Close()
	var b [32]byte
	must(io.ReadFull(f, b[:]))(t)
	equal(t, b == [32]byte{}, false)
}

// must(f())(t) is the result of f, which must not fail.
func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		is(t, err, nil)
		return v
	}
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}

func open(t *testing.T, name string, flag int) *os.File {
	t.Helper()
	return must(os.OpenFile(name, flag, 0o644))(t)
}

func write(t *testing.T, name, data string) {
	t.Helper()
	is(t, os.WriteFile(name, []byte(data), 0o644), nil)
}

func read(t *testing.T, name string) string {
	t.Helper()
	return string(must(os.ReadFile(name))(t))
}

// names returns the entries of dir, with spaces between.
func names(t *testing.T, dir string) string {
	t.Helper()
	var list []string
	for _, entry := range must(os.ReadDir(dir))(t) {
		list = append(list, entry.Name())
	}
	return strings.Join(list, " ")
}

//go:build linux && (amd64 || arm64)

package kernel

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sim/disk"
)

// fileKernel makes raw calls: to a process's fileCall, or without one to Linux.
type fileKernel struct {
	p   *process
	fds [5]int // the first is a directory that stays open; -1 if closed
}

func newFileProcess(cwd string) *process {
	disk := disk.New(disk.Config{
		Random:  rand.New(rand.NewPCG(1, 2)),
		Now:     time.Now,
		Elapsed: func() time.Duration { return 0 },
		Wait:    func(time.Duration) {},
		Record:  func(disk.Event) {},
	})
	return &process{disk: disk, cwd: cwd, open: map[int]object{}, owned: map[int]bool{}}
}

// fileArguments takes ints, strings, buffers (two words) and pointers, and keeps them on the heap.
func fileArguments(trap uintptr, args ...any) call {
	c := call{trap: trap, words: new([6]uintptr), stack: new([6]unsafe.Pointer)}
	i := 0
	for _, arg := range args {
		switch arg := arg.(type) {
		case int:
			c.words[i] = uintptr(arg)
		case string:
			c.stack[i] = unsafe.Pointer(unsafe.StringData(arg + "\x00"))
		case []byte:
			c.stack[i], c.words[i+1] = unsafe.Pointer(unsafe.SliceData(arg)), uintptr(len(arg))
			i++
		case unsafe.Pointer:
			c.stack[i] = arg
		}
		i++
	}
	return c
}

func (k *fileKernel) call(trap uintptr, args ...any) (int64, error) {
	c := fileArguments(trap, args...)
	if k.p != nil {
		result, err, handled := k.p.fileCall(c)
		if !handled {
			return -1, errNotFile
		}
		return result, err
	}
	w := *c.words
	for i, p := range c.stack {
		w[i] |= uintptr(p)
	}
	result, _, errno := unix.Syscall6(trap, w[0], w[1], w[2], w[3], w[4], w[5])
	runtime.KeepAlive(c)
	if errno != 0 {
		return -1, errno
	}
	return int64(result), nil
}

// replace closes the descriptor in a slot, and puts another there.
func (k *fileKernel) replace(slot int, fd int64) {
	if old := k.fds[slot]; old >= 0 && k.p == nil {
		unix.Close(old)
	} else if old >= 0 {
		_ = k.p.open[old].close()
		delete(k.p.open, old)
	}
	k.fds[slot] = int(fd)
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// step makes a random call, and describes it and all of its result that every file system agrees on.
// No path leaves the first directory: ".." is given only to calls that refuse it.
func (k *fileKernel) step(r *rand.Rand) string {
	path := func() string {
		part := func() string { return oneOf(r, "a", "b", "c", "a", "b", "c", "d", ".") }
		return oneOf(r, "", "", "", part()+"/", part()+"/", part()+"/"+part()+"/") + part() + oneOf(r, "", "", "", "", "", "", "/")
	}
	dir := func() int {
		if fd := k.fds[r.IntN(len(k.fds))]; r.IntN(4) == 0 && fd >= 0 {
			return fd
		}
		return k.fds[0]
	}
	sometimes := func(flag int) int { return oneOf(r, flag, 0, 0, 0, 0) }
	slot := 1 + r.IntN(len(k.fds)-1)
	fd, at, at2, name, name2 := k.fds[slot], dir(), dir(), path(), path()
	entry := oneOf(r, name, name, name, name, name, name, name, "", name+"/..")
	offset, perm := r.IntN(2000)-20, 0o700|r.IntN(0o100)
	buf := bytes.Repeat([]byte{byte('A' + r.IntN(26))}, oneOf(r, 0, 1, 10, 512, r.IntN(1500)))
	st := new(unix.Stat_t)
	try := func(what string, trap uintptr, args ...any) string {
		result, err := k.call(trap, args...)
		if st.Mode&unix.S_IFMT == unix.S_IFDIR {
			st.Size, st.Nlink = 0, min(st.Nlink, 1)
		}
		return fmt.Sprintf("%s (%d %q %q %q) = %d, %v; mode %o size %d links %d; %q",
			what, slot, name, name2, entry, result, err, st.Mode, st.Size, st.Nlink, buf)
	}
	_, err := k.call(unix.SYS_FSTAT, fd, unsafe.Pointer(st))
	isDir := err == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR
	switch r.IntN(32) {
	case 0, 1, 2, 3, 4:
		flags := oneOf(r, unix.O_RDONLY, unix.O_WRONLY, unix.O_RDWR, unix.O_RDWR) | sometimes(unix.O_APPEND) | sometimes(unix.O_TRUNC) |
			sometimes(unix.O_EXCL) | sometimes(unix.O_NOFOLLOW) | oneOf(r, unix.O_CREAT, unix.O_CREAT, 0, 0, unix.O_DIRECTORY)
		opened, err := k.call(unix.SYS_OPENAT, at, name, flags, perm)
		if err == nil {
			k.replace(slot, opened)
		}
		return fmt.Sprintf("open %q %#o in %d: %v", name, flags, slot, err)
	case 5:
		opened, err := k.call(unix.SYS_DUP, k.fds[1+r.IntN(len(k.fds)-1)])
		k.replace(slot, opened)
		return fmt.Sprint("dup ", slot, err)
	case 6, 7:
		return try("write", unix.SYS_WRITE, fd, buf)
	case 8:
		return try("read", unix.SYS_READ, fd, buf)
	case 9:
		return try("pwrite", unix.SYS_PWRITE64, fd, buf, max(offset, 0))
	case 10, 11:
		return try("pread", unix.SYS_PREAD64, fd, buf, max(offset/4, 0))
	case 12:
		buf = append(buf, "xyz"...)
		vectors := &[2]unix.Iovec{{Base: &buf[2], Len: uint64(len(buf) - 2)}, {Base: &buf[0], Len: 2}}
		return try("vectored", oneOf[uintptr](r, unix.SYS_READV, unix.SYS_WRITEV, unix.SYS_PREADV, unix.SYS_PWRITEV),
			fd, unsafe.Pointer(vectors), 2, max(offset, 0))
	case 13:
		if isDir {
			return k.list(fd)
		}
		return try("lseek", unix.SYS_LSEEK, fd, offset-500, r.IntN(3))
	case 14:
		return try("ftruncate", unix.SYS_FTRUNCATE, fd, max(offset, 0))
	case 15, 16:
		return try("mkdir", unix.SYS_MKDIRAT, at, entry, perm)
	case 17, 18, 19:
		return try("unlink", unix.SYS_UNLINKAT, at, entry, oneOf(r, 0, 0, unix.AT_REMOVEDIR))
	case 20, 21, 22:
		result := try("rename", unix.SYS_RENAMEAT2, at, name, at2, name2, sometimes(unix.RENAME_NOREPLACE))
		if strings.HasSuffix(name, "/") || strings.HasSuffix(name2, "/") {
			// Both errors can apply, and Linux does not promise which comes first.
			return strings.Replace(result, unix.ENOTEMPTY.Error(), unix.ENOTDIR.Error(), 1)
		}
		return result
	case 23:
		return try("link", unix.SYS_LINKAT, at, name, at2, name2, sometimes(unix.AT_SYMLINK_FOLLOW))
	case 24:
		return try("symlink", unix.SYS_SYMLINKAT, name2, at, entry)
	case 25:
		buf = make([]byte, oneOf(r, 2, 20))
		return try("readlink", unix.SYS_READLINKAT, at, name, buf)
	case 26:
		return try("stat", unix.SYS_NEWFSTATAT, at, name, unsafe.Pointer(st), oneOf(r, 0, unix.AT_SYMLINK_NOFOLLOW))
	case 27:
		return try("chmod", unix.SYS_FCHMODAT, at, name, perm)
	case 28:
		return try("flock", unix.SYS_FLOCK, fd, oneOf(r, unix.LOCK_SH, unix.LOCK_EX, unix.LOCK_UN)|unix.LOCK_NB)
	case 29:
		lock := &unix.Flock_t{Type: oneOf[int16](r, unix.F_RDLCK, unix.F_WRLCK, unix.F_UNLCK), Start: r.Int64N(8), Len: r.Int64N(8) - 2}
		command := oneOf(r, unix.F_SETLK, unix.F_OFD_SETLK, unix.F_OFD_SETLK)
		return try("lock", unix.SYS_FCNTL, fd, command, unsafe.Pointer(lock))
	case 30:
		return try("set flags", unix.SYS_FCNTL, fd, unix.F_SETFL, sometimes(unix.O_APPEND))
	}
	return k.list(k.fds[0])
}

// list reads a directory, a few entries at a time, and rewinds it: offsets differ among file systems.
func (k *fileKernel) list(fd int) string {
	var names []string
	var err error
	for n := int64(1); n > 0 && err == nil; {
		buf := make([]byte, 64)
		n, err = k.call(unix.SYS_GETDENTS64, fd, buf)
		_, _, names = unix.ParseDirent(buf[:max(n, 0)], -1, names)
	}
	slices.Sort(names)
	_, seekErr := k.call(unix.SYS_LSEEK, fd, 0, 0)
	return fmt.Sprint("list ", names, err, seekErr)
}

func TestFileCallsAgreeWithLinux(t *testing.T) {
	defer unix.Umask(unix.Umask(0o022))
	for seed := range uint64(50) {
		var logs [2][]string
		for i, k := range []*fileKernel{{}, {p: newFileProcess("/")}} {
			dir, err := k.call(unix.SYS_OPENAT, unix.AT_FDCWD, t.TempDir(), unix.O_DIRECTORY)
			if err != nil {
				t.Fatal(err)
			}
			k.fds = [...]int{int(dir), -1, -1, -1, -1}
			r := rand.New(rand.NewPCG(seed, 0))
			for range 400 {
				logs[i] = append(logs[i], k.step(r))
			}
			for slot := range k.fds {
				k.replace(slot, -1)
			}
		}
		for i, want := range logs[0] {
			if got := logs[1][i]; got != want {
				t.Errorf("seed %d, step %d:\nsimulated %s\nLinux     %s", seed, i, got, want)
				break
			}
		}
	}
}

type notAFile struct{}

func (notAFile) close() error { return nil }

func TestFileCallsOnTheProcess(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	k := &fileKernel{p: newFileProcess(dir)}
	expect := func(want error, trap uintptr, args ...any) int {
		t.Helper()
		result, err := k.call(trap, args...)
		if err != want {
			t.Fatalf("call %d%v: %v, want %v", trap, args, err, want)
		}
		return int(result)
	}

	// The working directory follows a rename.
	expect(nil, unix.SYS_MKDIRAT, unix.AT_FDCWD, "old", 0o777)
	expect(nil, unix.SYS_CHDIR, "old")
	expect(nil, unix.SYS_RENAMEAT, unix.AT_FDCWD, "../old", unix.AT_FDCWD, "../new")
	buf := make([]byte, 4096)
	if got := string(buf[:expect(nil, unix.SYS_GETCWD, buf)]); got != dir+"/new\x00" {
		t.Errorf("getcwd = %q", got)
	}
	expect(unix.ERANGE, unix.SYS_GETCWD, buf[:2])
	expect(unix.ENAMETOOLONG, unix.SYS_CHDIR, strings.Repeat("x", 256))

	if old := expect(nil, unix.SYS_UMASK, 0o077); old != 0o022 {
		t.Errorf("the first umask is %o", old)
	}
	fd, st := expect(nil, unix.SYS_OPENAT, unix.AT_FDCWD, "f", unix.O_RDWR|unix.O_CREAT, 0o666), new(unix.Stat_t)
	k.p.disk.SetCapacity(3 * blockSize)
	expect(nil, unix.SYS_FALLOCATE, fd, 0, 0, blockSize)
	expect(nil, unix.SYS_UTIMENSAT, fd, 0, unsafe.Pointer(&[2]unix.Timespec{{Nsec: unix.UTIME_OMIT}, {Sec: 7}}), 0)
	expect(nil, unix.SYS_FSTAT, fd, unsafe.Pointer(st))
	if st.Mode != unix.S_IFREG|0o600 || st.Size != blockSize || st.Mtim.Sec != 7 || st.Atim.Sec < 1e9 {
		t.Errorf("fstat = %+v", st)
	}
	fs := new(unix.Statfs_t)
	expect(nil, unix.SYS_STATFS, ".", unsafe.Pointer(fs))
	if fs.Blocks != 3 || fs.Bavail != 2 {
		t.Errorf("statfs = %+v", fs)
	}
	expect(unix.EACCES, unix.SYS_FACCESSAT, unix.AT_FDCWD, "f", unix.X_OK)

	// A socket's file is known by its inode, under any name.
	bound, err := k.p.makeSocketFile("s")
	expect(err, unix.SYS_RENAMEAT, unix.AT_FDCWD, "s", unix.AT_FDCWD, "t")
	expect(unix.ENXIO, unix.SYS_OPENAT, unix.AT_FDCWD, "t", unix.O_RDWR)
	if found, err := k.p.findSocketFile("t"); found != bound || err != nil {
		t.Errorf("the socket is %d, %v; want %d", found, err, bound)
	}
	_, taken := k.p.makeSocketFile("f")
	_, refused := k.p.findSocketFile("f")
	if taken != unix.EADDRINUSE || refused != unix.ECONNREFUSED {
		t.Errorf("binding to a regular file: %v; connecting to it: %v", taken, refused)
	}

	socket := k.p.add(notAFile{})
	expect(errNotFile, unix.SYS_READ, socket, buf)
	expect(errNotFile, unix.SYS_GETPID)
	expect(unix.EINVAL, unix.SYS_SENDFILE, socket, fd, 0, 1)
	expect(unix.EBADF, unix.SYS_READ, socket+1, buf)

	if entries, err := os.ReadDir(dir); len(entries) > 0 || err != nil {
		t.Errorf("the real directory holds %v, %v", entries, err)
	}
}

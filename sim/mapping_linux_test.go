//go:build amd64 || arm64

package sim_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/sim"
)

const readWrite = unix.PROT_READ | unix.PROT_WRITE

var page = os.Getpagesize()

func needsADisk(t *testing.T) {
	t.Helper()
	if !monkey.Patched() {
		t.Skip("needs the patched build")
	}
}

// orPanic keeps the scripts below short. A panic fails a run.
func orPanic[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func succeed(errs ...error) { orPanic(0, errors.Join(errs...)) }

// mapNew makes a durable file of so many pages, all holes, and maps twice as many.
func mapNew(path string, pages, prot int) (*os.File, []byte) {
	f := orPanic(os.Create(path))
	dir := orPanic(os.Open(filepath.Dir(path)))
	succeed(f.Truncate(int64(pages*page)), f.Sync(), dir.Sync(), dir.Close())
	return f, orPanic(unix.Mmap(int(f.Fd()), 0, 2*pages*page, prot, unix.MAP_SHARED))
}

// faults reports whether touch gets a signal.
func faults(touch func()) (faulted bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { faulted = recover() != nil }()
	touch()
	return false
}

// useMappings returns what it sees.
func useMappings(path string) (seen []string) {
	see := func(what string, values ...any) { seen = append(seen, what+": "+fmt.Sprintln(values...)) }
	f, b := mapNew(path, 4, readWrite)
	fd := int(f.Fd())
	read := func(offset int) string {
		got := make([]byte, 3)
		n, _ := f.ReadAt(got, int64(offset))
		return string(got[:n])
	}

	copy(b[page-1:], "abc")
	see("a read after a store", read(page-1))
	b[10] = 's'
	orPanic(f.WriteAt([]byte("w"), 11))
	see("a write beside a store", b[10:12], read(10))
	see("a touch past the end", faults(func() { b[4*page] = 1 }))
	orPanic(f.WriteAt([]byte("grown"), int64(4*page)))
	see("after growth", string(b[4*page:][:6]))
	b[4*page+1] = 'R'
	succeed(f.Truncate(int64(4*page+2)), f.Truncate(int64(5*page)))
	see("after a truncation", b[4*page:][:4], read(4*page))

	private := orPanic(unix.Mmap(fd, int64(page), page, readWrite, unix.MAP_PRIVATE))
	private[0] = 'P'
	see("a private store", private[:2], read(page), unix.Msync(private, unix.MS_SYNC))
	succeed(unix.Madvise(private, unix.MADV_DONTNEED))
	see("once it is dropped", private[0])

	b[2*page] = 'u'
	see("unmapping the middle", unix.MunmapPtr(unsafe.Pointer(&b[2*page]), uintptr(page)), read(2*page))
	b[3*page] = 'v'
	see("the rest", read(3*page), unix.Msync(b[3*page:][:page], unix.MS_SYNC), unix.Msync(b[1:page], unix.MS_SYNC))
	see("hints", unix.Madvise(b[:page], unix.MADV_RANDOM), unix.Madvise(b[:page], -1), unix.Mlock(b[:page]))
	succeed(unix.MunmapPtr(unsafe.Pointer(&b[0]), uintptr(2*page)), unix.MunmapPtr(unsafe.Pointer(&b[3*page]), uintptr(5*page)))

	b = orPanic(unix.Mmap(fd, int64(page), page, unix.PROT_READ, unix.MAP_SHARED))
	see("a store without the right", faults(func() { b[0] = 1 }))
	succeed(unix.Mprotect(b, readWrite))
	b[0] = 'm'
	b = orPanic(unix.Mremap(b, 3*page, unix.MREMAP_MAYMOVE))
	b[2*page] = 'r'
	b = orPanic(unix.Mremap(b, page, 0))
	see("after mprotect and mremap", read(page), read(3*page))

	reader := orPanic(os.Open(path))
	_, err := unix.Mmap(int(reader.Fd()), 0, page, readWrite, unix.MAP_SHARED)
	view := orPanic(unix.Mmap(int(reader.Fd()), int64(page), page, unix.PROT_READ, unix.MAP_SHARED))
	see("a file that is open for reading", err, unix.Mprotect(view, readWrite))
	_, err = unix.Mmap(fd, 1, page, unix.PROT_READ, unix.MAP_SHARED)
	see("an offset inside a page", err)

	succeed(f.Close(), reader.Close(), os.Remove(path))
	b[1] = 'z'
	see("with no name or descriptor", view[:2])
	succeed(unix.Munmap(b), unix.Munmap(view), unix.Munmap(private))
	return seen
}

func TestMappingsAgreeWithLinux(t *testing.T) {
	needsADisk(t)
	path := filepath.Join(t.TempDir(), "f")
	want := useMappings(path)
	var got []string
	expect(t, sim.Run(1, func() error { got = useMappings(path); return nil }), nil)
	if !slices.Equal(got, want) {
		t.Errorf("simulated:\n%s\nLinux:\n%s", strings.Join(got, ""), strings.Join(want, ""))
	}
}

func TestABadTouchFailsTheRun(t *testing.T) {
	needsADisk(t)
	for want, touch := range map[string]func(){
		"SIGBUS: a mapping of /f was touched at offset 7, but the file has 0 bytes": func() {
			f, b := mapNew("/f", 1, readWrite)
			succeed(f.Truncate(0))
			defer func() { _ = recover() }() // it does not help on Linux either
			b[7] = 1
		},
		"SIGBUS: a mapping of /g": func() {
			f, b := mapNew("/g", 1, readWrite)
			orPanic(f.Write(b[page:]))
		},
		"at offset 7 after munmap": func() {
			_, b := mapNew("/f", 1, readWrite)
			succeed(unix.Munmap(b))
			mapNew("/g", 1, readWrite)
			b[7] = 1
		},
		"at offset 7 after the end of its host's life": func() {
			var b []byte
			db := sim.NewHost("db", func() error { _, b = mapNew("/f", 1, readWrite); return nil })
			time.Sleep(time.Second)
			db.Crash()
			b[7] = 1
		},
		"its protection forbids": func() {
			_, b := mapNew("/f", 1, unix.PROT_READ)
			b[7] = 1
		},
		"SIGBUS: a store through a mapping of /f needed room on a full disk": func() {
			_, b := mapNew("/f", 1, readWrite)
			sim.CurrentHost().SetDiskCapacity(0)
			b[7] = 1
			succeed(unix.Munmap(b))
		},
	} {
		if err := sim.Run(1, func() error { touch(); return nil }); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyTheFirstStoreToAPageNeedsRoom(t *testing.T) {
	needsADisk(t)
	for _, first := range []byte{0, 1} {
		storeOnAFullDisk := func(at int) error {
			return sim.Run(1, func() error {
				_, b := mapNew("/f", 2, readWrite)
				b[0] = first
				sim.CurrentHost().SetDiskCapacity(0)
				b[at] = 1
				return unix.Munmap(b)
			})
		}
		expect(t, storeOnAFullDisk(page-1), nil)
		if err := storeOnAFullDisk(page); !strings.Contains(fmt.Sprint(err), "SIGBUS") {
			t.Errorf("a store to another page gave %v", err)
		}
	}
}

// afterCrashes returns each distinct result of inspect, over some seeds, once work has run and its host has crashed.
func afterCrashes(t *testing.T, work func(), inspect func() string, opts ...sim.Option) []string {
	t.Helper()
	var seen []string
	search(t, func() error {
		db := sim.NewHost("db", nil)
		succeed(db.Spawn(func() error { work(); return nil }).Join())
		db.Restart()
		return db.Spawn(func() error { seen = append(seen, inspect()); return nil }).Join()
	}, append(opts, sim.WithSeeds(20))...)
	slices.Sort(seen)
	return slices.Compact(seen)
}

func TestWhatACrashKeepsOfStores(t *testing.T) {
	needsADisk(t)
	failWrites := func(op sim.DiskOp, _ string) syscall.Errno {
		if op == sim.DiskWrite {
			return syscall.EIO
		}
		return 0
	}
	for name, test := range map[string]struct {
		store func(f *os.File, b []byte)
		want  []string
	}{
		"msync covers its range": {func(_ *os.File, b []byte) {
			b[0] = 'a'
			b[page] = 'b'
			succeed(unix.Msync(b[page:2*page], unix.MS_SYNC))
		}, []string{"\x00b", "ab"}},
		"MS_ASYNC promises nothing": {func(_ *os.File, b []byte) {
			b[0] = 'a'
			succeed(unix.Msync(b, unix.MS_ASYNC))
		}, []string{"\x00\x00", "a\x00"}},
		"fsync covers all": {func(f *os.File, b []byte) {
			b[0] = 'a'
			b[page] = 'b'
			succeed(f.Sync())
		}, []string{"ab"}},
		"a failed write is reported once": {func(_ *os.File, b []byte) {
			b[0] = 'a'
			sim.CurrentHost().FailDisk(failWrites)
			b[page] = 'b'
			expect(t, unix.Msync(b, unix.MS_SYNC), syscall.EIO)
			expect(t, unix.Msync(b, unix.MS_SYNC), nil)
		}, []string{"a\x00"}},
	} {
		got := afterCrashes(t, func() { test.store(mapNew("/f", 2, readWrite)) }, func() string {
			b := orPanic(os.ReadFile("/f"))
			return string([]byte{b[0], b[page]})
		})
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestMappingsEndWithTheRun(t *testing.T) {
	needsADisk(t)
	const size = 10 << 30
	held := func() (files, pages int) {
		for _, fd := range orPanic(filepath.Glob("/proc/self/fd/*")) {
			if target, _ := os.Readlink(fd); strings.Contains(target, "greenhub-sim") {
				files++
			}
		}
		orPanic(fmt.Sscan(string(orPanic(os.ReadFile("/proc/self/statm"))), &pages))
		return files, pages
	}
	_, before := held()
	expect(t, sim.Run(1, func() error {
		boot := func() error {
			f := orPanic(os.Create("/f"))
			_, err := unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED|unix.MAP_POPULATE)
			return err
		}
		db := sim.NewHost("db", boot)
		for range 100 {
			time.Sleep(time.Second)
			db.Restart()
		}
		return boot()
	}), nil)
	if files, after := held(); files > 0 || (after-before)*page > size/2 {
		t.Errorf("%d files and %d pages are left", files, after-before)
	}
}

// Under -race, the simulator's own books must not count as the program's.
func TestMappingsUnderPreemption(t *testing.T) {
	needsADisk(t)
	search(t, func() error {
		db := sim.NewHost("db", func() error {
			for _, path := range []string{"/f", "/g"} {
				go func() {
					_, b := mapNew(path, 1, readWrite)
					for ; ; b[0]++ {
						succeed(unix.Msync(b, unix.MS_SYNC))
					}
				}()
			}
			return nil
		})
		time.Sleep(10 * time.Millisecond)
		db.SetDiskCapacity(1 << 20)
		db.Restart()
		time.Sleep(10 * time.Millisecond)
		db.Crash()
		return nil
	}, sim.WithPreemption(), sim.WithSeeds(10), sim.WithDoubleRun())
}

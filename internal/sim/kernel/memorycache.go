//go:build linux && (amd64 || arm64)

package kernel

import (
	"fmt"
	"iter"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sim/disk"
)

// cache is a disk.Cache in a real memfd, so that the real kernel keeps a file's mappings coherent
// and faults past its end. A fault that is injected calls it too, so each method hides itself.
type cache struct {
	memory   *memory
	fd       int
	size     int64
	writable disk.Range // spans the regions that can have stores
	stored   bool       // there has been such a region
}

func (m *memory) newCache() (disk.Cache, error) {
	fd, err := unix.MemfdCreate("greenhub-sim", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	c := &cache{memory: m, fd: fd}
	m.caches = append(m.caches, c)
	return c, nil
}

// survey must follow each change to the regions of c.
func (c *cache) survey() {
	c.writable = disk.Range{Start: disk.Whole.End}
	for _, r := range c.memory.regions {
		if r.cache == c && r.stores {
			c.stored = true
			c.writable.Start = min(c.writable.Start, r.bytes().Start)
			c.writable.End = max(c.writable.End, r.bytes().End)
		}
	}
}

// check fails the run if the real machine has let it down.
func check(call string, err error) {
	if err != nil {
		core.CurrentHub().Stop(fmt.Errorf("sim: no real memory for a mapped file: %w", os.NewSyscallError(call, err)))
	}
}

func (c *cache) Resize(size int64) {
	old := c.size
	if size == old {
		return
	}
	native.Hide()
	defer native.Reveal()
	check("ftruncate", unix.Ftruncate(c.fd, size))
	c.size = size
	if c.stored && size > old { // a store to the last page beyond the end is no part of the file
		pageEnd := int64(wholePages(uintptr(old)))
		c.Put(make([]byte, min(size, pageEnd)-old), old)
	}
}

func (c *cache) Put(b []byte, offset int64) {
	native.Hide()
	defer native.Reveal()
	for len(b) > 0 {
		n, err := unix.Pwrite(c.fd, b, offset)
		if err != nil {
			check("pwrite", err)
			return
		}
		b = b[n:]
		offset += int64(n)
	}
}

// Writable skips holes, since a program may map a sparse file of gigabytes.
func (c *cache) Writable(r disk.Range) iter.Seq2[int64, []byte] {
	return func(yield func(int64, []byte) bool) {
		at := max(r.Start, c.writable.Start)
		end := min(r.End, c.writable.End)
		var hole int64
		for at < end {
			if at >= hole {
				at, hole = c.nextData(at)
			}
			part := c.read(at, min(hole, end))
			if len(part) == 0 || !yield(at, part) {
				return
			}
			at += int64(len(part))
		}
	}
}

// nextData returns the first range between holes from an offset on, which is empty if there is none.
func (c *cache) nextData(from int64) (start, end int64) {
	native.Hide()
	defer native.Reveal()
	start, err := unix.Seek(c.fd, from, unix.SEEK_DATA)
	if err != nil { // ENXIO says that only a hole is left
		return from, from
	}
	end, err = unix.Seek(c.fd, start, unix.SEEK_HOLE)
	check("lseek", err)
	return start, end
}

// read returns the beginning of a range. The next call overwrites the result.
func (c *cache) read(offset, end int64) (part []byte) {
	native.Hide()
	defer native.Reveal()
	if offset >= end {
		return nil
	}
	if c.memory.buffer == nil {
		c.memory.buffer = make([]byte, 64<<10)
	}
	part = c.memory.buffer[:min(end-offset, int64(len(c.memory.buffer)))]
	n, err := unix.Pread(c.fd, part, offset)
	check("pread", err)
	return part[:max(n, 0)]
}

func (c *cache) NoRoom(path string) {
	core.CurrentHub().Stop(fmt.Errorf("sim: SIGBUS: a store through a mapping of %s needed room on a full disk; "+
		"allocate the file's room before mapping it", path))
}

func (c *cache) Close() {
	native.Hide()
	defer native.Reveal()
	_ = unix.Close(c.fd)
	c.fd = -1
	c.memory.caches = slices.DeleteFunc(c.memory.caches, func(other *cache) bool { return other == c })
}

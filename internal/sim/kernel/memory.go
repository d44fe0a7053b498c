//go:build linux && (amd64 || arm64)

package kernel

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

var memoryCalls = []uintptr{
	unix.SYS_MMAP, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_MSYNC, unix.SYS_MPROTECT, unix.SYS_MADVISE,
	unix.SYS_MLOCK, unix.SYS_MLOCK2, unix.SYS_MUNLOCK, unix.SYS_MLOCKALL, unix.SYS_MUNLOCKALL,
}

// isAboutMemory reports whether c maps or manages memory.
func (c call) isAboutMemory() bool { return slices.Contains(memoryCalls, c.trap) }

var pageSize = uintptr(os.Getpagesize())

func wholePages(size uintptr) uintptr { return (size + pageSize - 1) &^ (pageSize - 1) }

// addresses returns the pages that the first two arguments name. It is empty if they are not valid.
func (c call) addresses() addresses {
	a := addresses{c.words[0], c.words[0] + wholePages(c.words[1])}
	if a.start%pageSize != 0 || a.end < a.start {
		return addresses{}
	}
	return a
}

// memoryCall answers for mapped files. Other memory is the real process's, which all hosts share.
func (k *Kernel) memoryCall(c call) (int64, error) {
	switch c.trap {
	case unix.SYS_MMAP:
		return k.mmap(c)
	case unix.SYS_MLOCK, unix.SYS_MLOCK2, unix.SYS_MUNLOCK, unix.SYS_MLOCKALL, unix.SYS_MUNLOCKALL:
		return 0, nil // nothing is ever swapped out, and the real limits differ between machines
	}
	a := c.addresses()
	regions := k.memory.within(a)
	switch {
	case len(regions) == 0:
		return c.passOn()
	case c.trap == unix.SYS_MUNMAP:
		k.memory.unmap(a)
		return 0, nil
	case c.trap == unix.SYS_MREMAP:
		return k.mremap(c, regions[0])
	case slices.ContainsFunc(regions, (*region).ended):
		return 0, unix.ENOMEM
	case c.trap == unix.SYS_MSYNC:
		return 0, msync(a, regions, c.int(2))
	case c.trap == unix.SYS_MPROTECT:
		return mprotect(c, regions)
	}
	return madvise(c)
}

func (k *Kernel) mmap(c call) (int64, error) {
	flags := c.int(3)
	replaces := flags&unix.MAP_FIXED != 0
	if flags&unix.MAP_ANONYMOUS == 0 {
		return k.mapFile(c, replaces)
	}
	if replaces {
		k.memory.takeStores(c.addresses())
	}
	at, err := c.passOn()
	if err == nil && replaces {
		k.memory.forget(c.addresses())
	}
	return at, err
}

func (k *Kernel) mapFile(c call, replaces bool) (int64, error) {
	p := k.process()
	fd := c.int(4)
	f, isFile := p.open[fd].(*file)
	switch {
	case fd >= 0 && fd < firstDescriptor:
		return 0, errNotSimulated // it is a real one
	case p.open[fd] == nil || isFile && f.flags&unix.O_PATH != 0:
		return 0, unix.EBADF
	case !isFile:
		return 0, unix.ENODEV
	}
	access := f.flags & unix.O_ACCMODE
	r := &region{opening: f.opening, owner: p, path: f.Path(), offset: c.int64(5)}
	r.shared = c.int(3)&unix.MAP_SHARED != 0
	r.stores = r.shared && c.int(2)&unix.PROT_WRITE != 0
	if access == unix.O_WRONLY || r.stores && access == unix.O_RDONLY {
		return 0, unix.EACCES
	}
	shared, err := f.Cache(k.memory.newCache)
	if err != nil {
		return 0, err
	}
	r.cache = shared.(*cache)
	if replaces {
		k.memory.takeStores(c.addresses())
	}
	flags := c.words[3] &^ (unix.MAP_POPULATE | unix.MAP_LOCKED) // which would fill the holes
	at, _, errno := unix.Syscall6(unix.SYS_MMAP, c.words[0], c.words[1], c.words[2], flags, uintptr(r.cache.fd), c.words[5])
	if errno != 0 {
		return 0, errno
	}
	r.addresses = addresses{at, at + wholePages(c.words[1])}
	k.memory.add(r)
	if !p.files.maps {
		p.files.maps = true
		k.world.CurrentHost().AtEnd(func() { k.memory.endLife(p) })
	}
	return int64(at), nil
}

// mremap always moves a mapping that grows, since whether it has to would differ from run to run.
func (k *Kernel) mremap(c call, r *region) (int64, error) {
	old := c.addresses()
	size := wholePages(c.words[2])
	switch flags := c.int(3); {
	case flags&^unix.MREMAP_MAYMOVE != 0:
		return 0, errNotSimulated
	case size == 0:
		return 0, unix.EINVAL
	case r.ended() || r.clip(old).addresses != old:
		return 0, unix.EFAULT
	case size <= old.size():
		k.memory.unmap(addresses{old.start + size, old.end})
		return int64(old.start), nil
	case flags == 0:
		return 0, unix.ENOMEM
	}
	target, err := reserve(addresses{0, size}, 0)
	if err != nil {
		return 0, err
	}
	_, _, errno := unix.Syscall6(unix.SYS_MREMAP, old.start, old.size(), size, unix.MREMAP_MAYMOVE|unix.MREMAP_FIXED, target.start, 0)
	if errno != 0 {
		target.free()
		return 0, errno
	}
	moved := r.clip(old)
	moved.addresses = target
	k.memory.add(moved)
	k.memory.vacate(r.clip(old))
	return int64(target.start), nil
}

func msync(a addresses, regions []*region, flags int) error {
	const both = unix.MS_SYNC | unix.MS_ASYNC
	if flags&^(both|unix.MS_INVALIDATE) != 0 || flags&both == both {
		return unix.EINVAL
	}
	for _, r := range regions {
		// Another goroutine may unmap one region while the one before it is synced.
		if flags&unix.MS_SYNC == 0 || !r.mayStore() || r.opening.users == 0 {
			continue
		}
		if err := r.opening.SyncData(r.clip(a).bytes()); err != nil {
			return err
		}
	}
	return nil
}

func mprotect(c call, regions []*region) (int64, error) {
	if c.int(2)&unix.PROT_WRITE == 0 {
		return c.passOn()
	}
	for _, r := range regions {
		if r.shared && !r.mayStore() {
			return 0, unix.EACCES
		}
		r.stores = r.shared
		r.cache.survey()
	}
	return c.passOn()
}

func madvise(c call) (int64, error) {
	switch c.int(2) {
	case unix.MADV_DONTNEED: // it undoes the stores to a private mapping
		return c.passOn()
	case unix.MADV_REMOVE: // as fallocate punches no holes
		return 0, unix.EOPNOTSUPP
	case unix.MADV_FREE, unix.MADV_WIPEONFORK: // they are for anonymous memory
		return 0, unix.EINVAL
	}
	if c.int(2) < 0 || c.int(2) > unix.MADV_COLLAPSE {
		return 0, unix.EINVAL
	}
	return 0, nil // it is a hint
}

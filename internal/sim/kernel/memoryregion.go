//go:build linux && (amd64 || arm64)

package kernel

import (
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sim/disk"
)

// mostEnded is how many regions stay reserved after their end. A stray pointer
// into one faults on every run, and never finds what was mapped there next.
const mostEnded = 64

// addresses is the pages from start up to end, in the real process.
type addresses struct{ start, end uintptr }

func (a addresses) size() uintptr { return a.end - a.start }

func (a addresses) overlaps(b addresses) bool { return max(a.start, b.start) < min(a.end, b.end) }

// reserve maps pages that nothing may touch, at a if flags say so or that is free.
func reserve(a addresses, flags uintptr) (addresses, error) {
	flags |= unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_NORESERVE
	at, _, errno := unix.Syscall6(unix.SYS_MMAP, a.start, a.size(), unix.PROT_NONE, flags, ^uintptr(0), 0)
	if errno != 0 {
		return addresses{}, errno
	}
	return addresses{at, at + a.size()}, nil
}

func (a addresses) free() { _, _, _ = unix.Syscall(unix.SYS_MUNMAP, a.start, a.size(), 0) }

// region is a mapping of a simulated file, or a part of one. Each has its pages to itself.
type region struct {
	addresses
	path   string
	offset int64 // in the file
	shared bool
	stores bool // it is shared, and is or has been writable

	// Once it has ended, these are nil and endedBy says how.
	opening *opening
	cache   *cache
	owner   *process
	endedBy string
}

func (r *region) ended() bool { return r.opening == nil }

// mayStore reports whether stores to r would reach its file, were it writable.
func (r *region) mayStore() bool { return r.shared && r.opening.flags&unix.O_ACCMODE == unix.O_RDWR }

// bytes returns the part of its file that r maps.
func (r *region) bytes() disk.Range {
	return disk.Range{Start: r.offset, End: r.offset + int64(r.size())}
}

// clip returns a copy of the part of r that lies in a, which must overlap it.
func (r *region) clip(a addresses) *region {
	part := *r
	part.addresses = addresses{max(r.start, a.start), min(r.end, a.end)}
	part.offset += int64(part.start - r.start)
	return &part
}

// memory is the mapped files of a run. The zero value is ready.
type memory struct {
	regions []*region // oldest first, where a region that ends counts as new
	caches  []*cache
	buffer  []byte // for reading a cache
}

// within returns the regions that overlap a, in the order of their addresses.
func (m *memory) within(a addresses) (found []*region) {
	for _, r := range m.regions {
		if r.overlaps(a) {
			found = append(found, r)
		}
	}
	slices.SortFunc(found, func(a, b *region) int { return cmp.Compare(a.start, b.start) })
	return found
}

// add records a mapping that the real kernel has made. Like a descriptor, it keeps its file open.
func (m *memory) add(r *region) {
	r.opening.users++
	m.forget(r.addresses)
	m.regions = append(m.regions, r)
	r.cache.survey()
}

// takeStores must precede the end of the mappings in a.
func (m *memory) takeStores(a addresses) {
	for _, r := range m.within(a) {
		if r.stores {
			r.opening.TakeStores(r.clip(a).bytes())
		}
	}
}

// forget drops the record of whatever was in a, and keeps that of the parts on either side.
func (m *memory) forget(a addresses) {
	for _, r := range m.within(a) {
		var rest []*region
		for _, side := range []addresses{{r.start, a.start}, {a.end, r.end}} {
			if r.overlaps(side) {
				rest = append(rest, r.clip(side))
			}
		}
		i := slices.Index(m.regions, r)
		m.regions = slices.Replace(m.regions, i, i+1, rest...)
		if !r.ended() {
			r.cache.survey()
			r.opening.users += len(rest)
			r.opening.release()
		}
	}
}

// unmap ends the mappings in a, be they of files or not.
func (m *memory) unmap(a addresses) {
	m.takeStores(a)
	regions := m.within(a)
	var ours uintptr
	for _, r := range regions {
		ours += r.clip(a).size()
	}
	if ours < a.size() {
		m.forget(a)
		a.free()
		return
	}
	for _, r := range regions {
		if !r.ended() {
			m.end(r.clip(a), "munmap")
		}
	}
}

// endLife ends the mappings of a process whose disk has taken its stores.
func (m *memory) endLife(p *process) {
	for _, r := range slices.Clone(m.regions) {
		if r.owner == p {
			m.end(r, "the end of its host's life")
		}
	}
}

// end puts a reservation in the place of r, which is all or part of a region.
func (m *memory) end(r *region, by string) {
	m.forget(r.addresses)
	if _, err := reserve(r.addresses, unix.MAP_FIXED); err != nil {
		r.free()
		return
	}
	m.keepReserved(r, by)
}

// vacate is end for pages that mremap has freed, and which another thread may have taken since.
func (m *memory) vacate(r *region) {
	m.forget(r.addresses)
	if _, err := reserve(r.addresses, unix.MAP_FIXED_NOREPLACE); err == nil {
		m.keepReserved(r, "mremap")
	}
}

func (m *memory) keepReserved(r *region, by string) {
	m.regions = append(m.regions, &region{addresses: r.addresses, path: r.path, offset: r.offset, endedBy: by})
	ended := 0
	for _, r := range m.regions {
		if r.ended() {
			ended++
		}
	}
	if ended > mostEnded {
		oldest := m.regions[slices.IndexFunc(m.regions, (*region).ended)]
		m.forget(oldest.addresses)
		oldest.free()
	}
}

// Unmap gives back all that the run has mapped of its files, once none of its code can run.
func (k *Kernel) Unmap() {
	native.Hide()
	defer native.Reveal()
	m := &k.memory
	for _, r := range m.regions {
		r.free()
	}
	m.regions = nil
	for len(m.caches) > 0 {
		m.caches[0].Close()
	}
}

// Fault explains a bad touch of an address, or returns "" if no simulated file is or was there.
func (k *Kernel) Fault(address uintptr) string {
	regions := k.memory.within(addresses{address, address + 1})
	if len(regions) == 0 {
		return ""
	}
	r := regions[0]
	offset := r.offset + int64(address-r.start)
	switch {
	case r.ended():
		return fmt.Sprintf("SIGSEGV: a mapping of %s was touched at offset %d after %s", r.path, offset, r.endedBy)
	case offset >= r.cache.size:
		return fmt.Sprintf("SIGBUS: a mapping of %s was touched at offset %d, but the file has %d bytes", r.path, offset, r.cache.size)
	}
	return fmt.Sprintf("SIGSEGV: a mapping of %s was touched at offset %d in a way that its protection forbids", r.path, offset)
}

package disk

import (
	"iter"
	"slices"
	"strings"
	"syscall"
)

// Cache is the memory that the mappings of a file share. The disk copies each change into
// it at once. It looks there for stores before a call could notice them, and takes them for writes.
type Cache interface {
	// Resize sets its length. What it gains reads as zeros.
	Resize(size int64)
	// Put copies b into it.
	Put(b []byte, offset int64)
	// Writable yields the parts of r that a mapping may have stored to, each with its
	// offset. If r begins and ends where sectors do, so do they.
	Writable(r Range) iter.Seq2[int64, []byte]
	// NoRoom says that a store needed room on a full disk, for which Linux sends SIGBUS.
	NoRoom(path string)
	// Close ends it, once nobody has the file open.
	Close()
}

// Cache returns the file's cache, for which it calls create if there is none.
func (f *File) Cache(create func() (Cache, error)) (Cache, error) {
	d := f.disk
	n := f.node
	switch {
	case f.closed:
		return nil, syscall.EBADF
	case !n.is(TypeRegular):
		return nil, syscall.ENODEV
	case n.cache != nil:
		return n.cache, nil
	}
	cache, err := create()
	if err != nil {
		return nil, err
	}
	n.cache = cache
	d.cached = append(d.cached, n)
	d.show(n, Range{})
	for _, r := range n.data.extents() {
		d.show(n, r)
	}
	return cache, nil
}

// dropCache ends the cache of n, which nothing maps any more.
func (d *Disk) dropCache(n *inode) {
	if n.cache != nil {
		n.cache.Close()
		n.cache = nil
		d.cached = slices.DeleteFunc(d.cached, func(other *inode) bool { return other == n })
	}
}

// show copies the size of n, and a range of its content, into its cache if it has one.
func (d *Disk) show(n *inode, r Range) {
	if n.cache == nil {
		return
	}
	n.cache.Resize(n.data.size)
	const most = 64 << 10
	if d.buffer == nil {
		d.buffer = make([]byte, most)
	}
	for at := r.Start; at < r.End; at += most {
		size := n.data.read(d.buffer[:min(r.End-at, most)], at)
		n.cache.Put(d.buffer[:size], at)
	}
}

// TakeStores must precede the end of a mapping of r that could be stored to.
func (f *File) TakeStores(r Range) {
	if !f.closed {
		f.disk.takeStores(f.node, r)
	}
}

func (d *Disk) takeAllStores() {
	for _, n := range d.cached {
		d.takeStores(n, Whole)
	}
}

// chargeStores must precede whatever takes or frees room, so that earlier stores get theirs first.
func (d *Disk) chargeStores() {
	if d.capacity < 0 {
		return
	}
	for _, n := range d.cached {
		if n.covered() < n.data.size {
			d.takeStores(n, Whole)
		}
	}
}

// takeStores turns what mappings have stored in a range of n into writes that are not yet synced.
// A store cannot return an error, so if it is made to fail, the next sync reports that.
func (d *Disk) takeStores(n *inode, r Range) {
	if n.cache == nil {
		return
	}
	stores, touched := n.findStores(r)
	if len(stores) > 0 {
		d.applyStores(n, stores)
	}
	if d.room(n) > 0 {
		n.noteTouches(touched)
	}
}

func (d *Disk) applyStores(n *inode, stores []dataChange) {
	path := n.path()
	err := d.attempt(OpWrite, path)
	stamp := d.step()
	for _, store := range stores {
		if n.needsRoom(store.sector*sectorSize) && d.room(n) == 0 {
			d.show(n, span(store.sector*sectorSize, len(store.data)))
			n.cache.NoRoom(path)
			continue
		}
		store.stamp = stamp
		store.failed = err != nil
		d.change(n, store)
	}
	d.modified(n)
	d.note(path, "write %s: %d sectors through a mapping", path, len(stores))
	if err != nil {
		n.failure.err = err
		n.failure.count++
		d.noteLoss(path, false, "a failed write lost %d stores to %s, which can be read until a crash", len(stores), path)
	}
}

// needsRoom reports whether a store at offset is the first to its page. Linux finds room for the whole page then.
func (n *inode) needsRoom(offset int64) bool {
	return n.data.isHole(offset) && !n.touched[offset-offset%pageSize]
}

// noteTouches keeps the pages that are still holes from needing room later. A store of
// zeros cannot be told from a load, and a file system may find room for either.
func (n *inode) noteTouches(touched []Range) {
	if n.touched == nil {
		n.touched = map[int64]bool{}
	}
	for _, r := range touched {
		for page := r.Start - r.Start%pageSize; page < r.End; page += pageSize {
			if n.data.isHole(page) {
				n.touched[page] = true
			}
		}
	}
}

var zeros = strings.Repeat("\x00", sectorSize)

// findStores returns the sectors of a range in which the cache differs from the content,
// and the parts that are in the cache at all.
func (n *inode) findStores(r Range) (stores []dataChange, touched []Range) {
	r = r.widen(sectorSize)
	r.End = min(r.End, n.data.size)
	for offset, part := range n.cache.Writable(r) {
		touched = append(touched, span(offset, len(part)))
		sector := offset / sectorSize
		for now := range slices.Chunk(part, sectorSize) {
			old := n.data.sectors[sector]
			if string(now[:len(old)]) != old || string(now[len(old):]) != zeros[:len(now)-len(old)] {
				stores = append(stores, dataChange{sector: sector, data: string(now), size: n.data.size})
			}
			sector++
		}
	}
	return stores, touched
}

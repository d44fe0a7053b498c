package disk

import (
	"maps"
	"slices"
	"time"
)

// fate is what a crash does with a set of changes that were not synced.
type fate int

const (
	lost fate = iota
	kept
	mixed
)

// Kill ends the process that uses the disk. Its open files become invalid and their locks
// are dropped. What it wrote stays readable, and no more durable than it was.
func (d *Disk) Kill() {
	for f := range d.files { // in any order, as closing neither draws nor records
		f.node.locks = nil
		f.Close()
	}
}

// Crash cuts the power. What was synced survives. Of the rest, one crash in four
// keeps nothing and one in four everything; the others treat the names and each
// file separately. It kills the process too.
func (d *Disk) Crash() {
	d.Kill()
	whole := min(fate(d.random.IntN(4)), mixed)
	names := d.part(whole)
	for _, change := range d.changes {
		if !change.committed() && d.survives(names) {
			change.commit()
		}
	}
	for _, change := range d.changes {
		if !change.committed() {
			_, noun := change.words()
			d.noteLoss(change.path(), false, "lost the %s, made at %v and never synced", noun, change.made.Round(time.Microsecond))
		}
	}
	d.used = 0
	d.changes = nil
	d.lastMove = nil
	d.restore(d.root, whole, map[*inode]bool{})
	clear(d.dirty)
}

// part draws the fate of one part of a whole.
func (d *Disk) part(whole fate) fate {
	if whole == mixed {
		return fate(d.random.IntN(3))
	}
	return whole
}

// survives decides whether one change in a set with the fate f reached the disk.
func (d *Disk) survives(f fate) bool {
	if f == mixed {
		return d.random.IntN(2) == 0
	}
	return f == kept
}

// restore rebuilds n, and all under it, from what reached the disk.
func (d *Disk) restore(n *inode, whole fate, seen map[*inode]bool) {
	seen[n] = true
	n.links = 1
	if _, dirty := d.dirty[n]; dirty {
		f := d.part(whole)
		if !d.survives(f) {
			n.attrs = n.syncedAttrs
		}
		if len(n.writes) > 0 {
			d.tearWrites(n, f)
		}
		n.entries = maps.Clone(n.syncedEntries)
		n.writes = nil
		n.changes = nil
		d.sync(n)
	}
	n.reserved = min(n.reserved, n.data.size)
	d.used += n.charge()
	for _, name := range slices.Sorted(maps.Keys(n.entries)) {
		if child := n.entries[name]; seen[child] {
			child.links++
		} else if child != nil {
			child.parent = n
			child.name = name
			d.restore(child, whole, seen)
		}
	}
}

// tearWrites decides which of the unsynced writes to n survive. Sectors reach the disk in any
// order, but sizes in sequence: the size is one that the file had, whatever became of the data.
func (d *Disk) tearWrites(n *inode, f fate) {
	sized := 0 // how many of the writes had their size reach the disk
	if d.survives(f) {
		sized = len(n.writes)
	} else if f == mixed {
		sized = d.random.IntN(len(n.writes))
	}
	c := &n.syncedData
	size := n.syncedData.size
	survivors := 0
	for i, write := range n.writes {
		truncation := write.data == ""
		if i < sized {
			size = write.size
		} else if truncation {
			break // later writes belong to a file that the disk never saw
		}
		if truncation || d.survives(f) {
			c.apply(write)
			survivors++
		}
	}
	c.resize(size)
	if survivors < len(n.writes) || size != n.data.size {
		d.noteLoss(n.path(), false, "lost %d of %d changes to %s, and left %d of %d bytes",
			len(n.writes)-survivors, len(n.writes), n.path(), size, n.data.size)
	}
	n.data = c.clone()
}

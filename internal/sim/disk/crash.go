package disk

import (
	"maps"
	"slices"
)

// fate is what a crash does with a set of changes that were not synced.
type fate int

const (
	lost fate = iota
	kept
	mixed
)

// Crash cuts the power. What was synced survives. Of the rest, one crash in four
// keeps nothing and one in four everything; the others treat the names and each
// file separately. Open files become invalid, and their locks are dropped.
func (d *Disk) Crash() {
	whole := min(fate(d.random.IntN(4)), mixed)
	names := d.part(whole)
	for _, change := range d.changes {
		if !change.committed() && d.survives(names) {
			change.commit()
		}
	}
	for _, change := range d.changes {
		if !change.committed() {
			d.record("crash lost " + change.what)
		}
	}
	d.crashes++
	d.used, d.changes, d.lastMove = 0, nil, nil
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

// survives decides for one change.
func (d *Disk) survives(f fate) bool { return f == kept || f == mixed && d.random.IntN(2) == 0 }

// restore rebuilds n, and all under it, from what reached the disk.
func (d *Disk) restore(n *inode, whole fate, seen map[*inode]bool) {
	seen[n] = true
	n.links, n.opens, n.locks = 1, 0, nil
	if _, dirty := d.dirty[n]; dirty {
		f := d.part(whole)
		if !d.survives(f) {
			n.attrs = n.syncedAttrs
		}
		if len(n.writes) > 0 {
			d.tear(n, f)
		}
		n.entries, n.writes, n.changes = maps.Clone(n.syncedEntries), nil, nil
		d.sync(n)
	}
	n.reserved = min(n.reserved, n.data.size)
	d.used += n.charge()
	for _, name := range slices.Sorted(maps.Keys(n.entries)) {
		if child := n.entries[name]; seen[child] {
			child.links++
		} else if child != nil {
			child.parent, child.name = n, name
			d.restore(child, whole, seen)
		}
	}
}

// tear settles the writes to n. Sectors reach the disk in any order, but sizes
// in sequence: the size is one that the file had, whatever became of the data.
func (d *Disk) tear(n *inode, f fate) {
	sized := 0 // how many writes the size followed
	if d.survives(f) {
		sized = len(n.writes)
	} else if f == mixed {
		sized = d.random.IntN(len(n.writes))
	}
	c, size, survivors := &n.syncedData, n.syncedData.size, 0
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
		d.recordf("crash lost %d of %d changes to %s, and left %d of %d bytes",
			len(n.writes)-survivors, len(n.writes), n.path(), size, n.data.size)
	}
	n.data = c.clone()
}

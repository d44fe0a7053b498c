package disk

import (
	"maps"
	"slices"
)

// fewWrites is the length up to which the memory of a file's unsynced writes does not matter.
const fewWrites = 256

// dataChange is a write to one sector or, with no data, a truncation.
type dataChange struct {
	stamp
	sector int64
	data   string // the whole sector afterwards
	size   int64  // of the file afterwards

	// due is the step before whose commit ext4 has it on the disk, or zero.
	due       uint64
	resizes   bool // the size was another before
	allocates bool // its page was a hole
	failed    bool // the data will never reach the disk
}

func (c dataChange) truncates() bool { return c.data == "" }

// page returns the number of the page that c writes to.
func (c dataChange) page() int64 { return c.sector * sectorSize / pageSize }

// change makes a change to n that is not yet synced.
func (d *Disk) change(n *inode, change dataChange) {
	change.resizes = change.size != n.data.size
	change.allocates = !change.truncates() && n.data.isHole(change.sector*sectorSize)
	d.used -= n.charge()
	if change.size < n.data.size {
		n.reserved = min(n.reserved, change.size)
		maps.DeleteFunc(n.touched, func(page int64, _ bool) bool { return page >= change.size })
	}
	if !change.truncates() {
		n.data.put(change.sector, change.data)
	}
	n.data.resize(change.size)
	d.used += n.charge()
	n.writes = append(n.writes, change)
	if n.unsynced() > n.compactAt {
		n.compact()
	}
}

// compact forgets the unsynced changes that later ones have undone, once both are so old that ext4 would
// have written them back. A crash then leaves no state in between, and a file that is never synced stays small.
func (n *inode) compact() {
	n.recall(Whole)
	now := n.writes[len(n.writes)-1].made
	old := slices.IndexFunc(n.writes, func(w dataChange) bool { return now-w.made < writeBackAge })
	rewritten := map[int64]bool{}
	cutAt := Whole.End
	first := old // of those that stay
	for _, w := range slices.Backward(n.writes[:old]) {
		var undone bool
		if w.truncates() {
			undone = w.size >= cutAt
			cutAt = min(cutAt, w.size)
		} else {
			undone = rewritten[w.sector] || w.sector*sectorSize >= cutAt
			rewritten[w.sector] = rewritten[w.sector] || !w.failed
		}
		if !undone {
			first--
			n.writes[first] = w
		}
	}
	n.writes = slices.Delete(n.writes, 0, first)
	n.compactAt = max(2*len(n.writes), fewWrites)
}

// room returns by how much a sector of n can grow, which may be more than it has to.
func (d *Disk) room(n *inode) int {
	_, free := d.space()
	prepaid := n.covered() - n.data.stored
	return int(min(free, sectorSize) + min(prepaid, sectorSize))
}

// write stores as much of b as there is room for, and returns how much that was.
func (d *Disk) write(n *inode, b []byte, offset int64) (done int) {
	d.chargeStores()
	d.takeStores(n, span(offset, len(b)))
	stamp := d.step()
	for done < len(b) {
		at := offset + int64(done)
		sector := at / sectorSize
		start := int(at % sectorSize)
		old := n.data.sectors[sector]
		end := min(start+len(b)-done, len(old)+d.room(n), sectorSize)
		if end <= start {
			break
		}
		var buf [sectorSize]byte
		copy(buf[:], old)
		done += copy(buf[start:end], b[done:])
		d.change(n, dataChange{
			stamp:  stamp,
			sector: sector,
			data:   string(buf[:max(end, len(old))]),
			size:   max(n.data.size, offset+int64(done)),
		})
	}
	d.show(n, span(offset, done))
	return done
}

func (d *Disk) truncate(n *inode, size int64) {
	d.chargeStores()
	d.takeStores(n, Range{size, Whole.End})
	stamp := d.step()
	d.change(n, dataChange{stamp: stamp, size: size, due: stamp.step})
	n.truncatedStep = stamp.step
	n.emptied = n.emptied || size == 0
	d.show(n, Range{})
	d.modified(n)
	path := n.path()
	d.note(path, "truncate %s to %d", path, size)
}

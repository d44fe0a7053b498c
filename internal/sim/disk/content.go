package disk

import "maps"

const (
	sectorSize = 512     // the most that is written atomically
	maxSize    = 1 << 62 // of a file
)

// content is the bytes of a regular file. What is missing, be it a sector or the
// end of one, reads as zeros. Sectors are strings so that versions can share them.
type content struct {
	sectors map[int64]string // none holds bytes beyond size
	size    int64
	stored  int64 // the sum of the sectors' lengths
}

// dataChange is a write to one sector or, with no data, a truncation.
type dataChange struct {
	sector int64
	data   string // the whole sector afterwards
	size   int64  // of the file afterwards
}

func (c *content) clone() content { return content{maps.Clone(c.sectors), c.size, c.stored} }

func (c *content) apply(change dataChange) {
	if change.data != "" {
		c.put(change.sector, change.data)
	}
	c.resize(change.size)
}

func (c *content) put(sector int64, data string) {
	c.stored += int64(len(data) - len(c.sectors[sector]))
	switch {
	case data == "":
		delete(c.sectors, sector)
	case c.sectors == nil:
		c.sectors = map[int64]string{sector: data}
	default:
		c.sectors[sector] = data
	}
}

func (c *content) resize(size int64) {
	trim := func(sector int64) {
		data := c.sectors[sector]
		withinSize := max(size-sector*sectorSize, 0)
		c.put(sector, data[:min(withinSize, int64(len(data)))])
	}
	// Visit the range or the map, whichever is smaller.
	first := size / sectorSize
	last := c.size / sectorSize
	if last-first > int64(len(c.sectors)) {
		for sector := range c.sectors {
			trim(sector)
		}
	} else if size < c.size {
		for sector := first; sector <= last; sector++ {
			trim(sector)
		}
	}
	c.size = size
}

func (c *content) read(b []byte, offset int64) int {
	b = b[:min(int64(len(b)), max(c.size-offset, 0))]
	clear(b)
	for done := 0; done < len(b); {
		at := offset + int64(done)
		data := c.sectors[at/sectorSize]
		start := int(at % sectorSize)
		if start < len(data) {
			copy(b[done:], data[start:])
		}
		done += sectorSize - start
	}
	return len(b)
}

// change makes a change to n that is not yet synced.
func (d *Disk) change(n *inode, change dataChange) {
	d.used -= n.charge()
	if change.size < n.data.size {
		n.reserved = min(n.reserved, change.size)
	}
	n.data.apply(change)
	n.writes = append(n.writes, change)
	d.used += n.charge()
}

// write stores as much of b as there is room for, and returns how much that was.
func (d *Disk) write(n *inode, b []byte, offset int64) (done int) {
	for done < len(b) {
		at := offset + int64(done)
		sector := at / sectorSize
		start := int(at % sectorSize)
		old := n.data.sectors[sector]
		_, free := d.Space()
		prepaid := n.covered() - n.data.stored
		room := int(min(free, sectorSize) + min(prepaid, sectorSize))
		end := min(start+len(b)-done, len(old)+room, sectorSize)
		if end <= start {
			break
		}
		var buf [sectorSize]byte
		copy(buf[:], old)
		done += copy(buf[start:end], b[done:])
		d.change(n, dataChange{
			sector: sector,
			data:   string(buf[:max(end, len(old))]),
			size:   max(n.data.size, offset+int64(done)),
		})
	}
	return done
}

func (d *Disk) truncate(n *inode, size int64) {
	d.change(n, dataChange{size: size})
	d.modified(n)
	path := n.path()
	d.note(path, "truncate %s to %d", path, size)
}

package disk

import (
	"maps"
	"slices"
)

const (
	sectorSize = 512     // the most that is written atomically
	pageSize   = 4096    // the least that is synced, or is a hole
	maxSize    = 1 << 62 // of a file
)

// content is the bytes of a regular file. What is missing, be it a sector or the
// end of one, reads as zeros. Sectors are strings so that versions can share them.
type content struct {
	sectors map[int64]string // none holds bytes beyond size
	size    int64
	stored  int64 // the sum of the sectors' lengths
}

func (c *content) clone() content { return content{maps.Clone(c.sectors), c.size, c.stored} }

func (c *content) equal(other content) bool {
	return c.size == other.size && maps.Equal(c.sectors, other.sectors)
}

// apply makes a change that has reached the disk.
func (c *content) apply(change dataChange) {
	if !change.truncates() && !change.failed {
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
	trim := func(sector int64) { c.put(sector, within(size, sector, c.sectors[sector])) }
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

// within returns the part of a sector's data that lies within a file of the size.
func within(size, sector int64, data string) string {
	return data[:min(max(size-sector*sectorSize, 0), int64(len(data)))]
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

// isHole reports whether nothing was written to the page that has the offset.
func (c *content) isHole(offset int64) bool {
	page := span(offset, 1).widen(pageSize)
	for at := page.Start; at < page.End; at += sectorSize {
		if c.sectors[at/sectorSize] != "" {
			return false
		}
	}
	return true
}

// extents returns the ranges between the holes, in order.
func (c *content) extents() (all []Range) {
	for _, sector := range slices.Sorted(maps.Keys(c.sectors)) {
		page := span(sector*sectorSize, 1).widen(pageSize)
		page.End = min(page.End, c.size)
		if last := len(all) - 1; last >= 0 && page.Start <= all[last].End {
			all[last].End = page.End
		} else {
			all = append(all, page)
		}
	}
	return all
}

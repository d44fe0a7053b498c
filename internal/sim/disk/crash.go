package disk

import (
	"cmp"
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

// outcome is how much of what was not synced of one file has reached the disk. Sectors reach it in
// any order, but sizes in sequence: the size is one that the file had, whatever became of the data.
type outcome struct {
	reached []bool // for each of its writes, whether the data has
	sized   int    // how many of its writes' sizes have
	attrs   int    // how many of its attrChanges have
	times   bool   // whether the times that go with other changes have
}

// powerCut is one crash.
type powerCut struct {
	*Disk
	strict    map[*inode]outcome // for each file with something to lose
	committed uint64             // the last step that ext4's journal would hold
	at        time.Duration
	seen      map[*inode]bool
}

// Kill ends the process that uses the disk. Its open files become invalid, and their locks and
// caches go. What it wrote or stored stays readable, and no more durable than it was.
func (d *Disk) Kill() {
	d.takeAllStores()
	byInode := func(a, b *File) int { return byNumber(a.node, b.node) }
	for _, f := range slices.SortedFunc(maps.Keys(d.files), byInode) {
		f.node.locks = nil
		f.Close()
	}
}

func byNumber(a, b *inode) int { return cmp.Compare(a.number, b.number) }

// Crash cuts the power. What was synced survives. Of the rest, one crash in four
// keeps nothing and one in four everything; the others treat the names and each
// file separately. The model Ext4 then keeps more. It kills the process too.
func (d *Disk) Crash() {
	d.Kill()
	c := powerCut{Disk: d, strict: map[*inode]outcome{}, at: d.ageJournal(), seen: map[*inode]bool{}}
	c.committed = d.journal.committed
	c.draw()
	c.loseNames()
	d.used = 0
	c.restore(d.root)
	d.changes = nil
	d.lastMove = nil
	d.journal.committed = d.steps
	clear(d.dirty)
}

// draw decides what the strict model keeps.
func (c *powerCut) draw() {
	whole := min(fate(c.random.IntN(4)), mixed)
	for _, change := range c.changes {
		if !change.committed() && change.replaced != nil {
			c.dirty[change.replaced] = struct{}{} // it may come back
		}
	}
	names := c.part(whole)
	for _, change := range c.changes {
		if !change.committed() && c.survives(names) {
			c.committed = max(c.committed, change.step)
			change.commit()
		}
	}
	for _, n := range slices.SortedFunc(maps.Keys(c.dirty), byNumber) {
		n.recall(Whole)
		o := c.drawOutcome(n, c.part(whole))
		c.strict[n] = o
		c.committed = max(c.committed, o.lastStep(n))
	}
}

func (d *Disk) drawOutcome(n *inode, f fate) outcome {
	o := outcome{reached: make([]bool, len(n.writes)), times: d.survives(f)}
	if o.times {
		o.attrs = len(n.attrChanges)
	}
	if d.survives(f) {
		o.sized = len(n.writes)
	} else if f == mixed && len(n.writes) > 0 {
		o.sized = d.random.IntN(len(n.writes))
	}
	for i := range o.reached {
		o.reached[i] = d.survives(f)
	}
	return o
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

// loseNames deals with the changes of names that draw has not kept.
func (c *powerCut) loseNames() {
	for _, change := range c.changes {
		inJournal := change.step <= c.committed
		switch {
		case change.committed():
		case inJournal && c.model == Ext4:
			change.commit()
		default:
			_, noun := change.words()
			c.noteLoss(change.path(), inJournal, "lost the %s, made at %v and never synced", noun, change.when())
		}
	}
}

// restore rebuilds n, and all under it, from what reached the disk.
func (c *powerCut) restore(n *inode) {
	c.seen[n] = true
	n.links = 1
	if o, dirty := c.strict[n]; dirty {
		ext4 := o.onExt4(n, c.committed, c.at)
		if c.model == Ext4 {
			o = ext4
		}
		c.restoreContent(n, o, ext4)
		c.restoreAttributes(n, o, ext4)
		n.entries = maps.Clone(n.syncedEntries)
		clear(n.lastChange)
	}
	n.reserved = min(n.reserved, n.data.size)
	c.used += n.charge()
	for _, name := range slices.Sorted(maps.Keys(n.entries)) {
		if child := n.entries[name]; c.seen[child] {
			child.links++
		} else if child != nil {
			child.parent = n
			child.name = name
			c.restore(child)
		}
	}
}

func (c *powerCut) restoreAttributes(n *inode, o, ext4 outcome) {
	switch {
	case o.times:
		n.syncedAttrs = n.attrs
	case o.attrs > 0:
		n.syncedAttrs = n.attrChanges[o.attrs-1].attrs
	}
	if o.attrs < len(n.attrChanges) {
		c.noteLoss(n.path(), ext4.attrs > o.attrs, "lost a change to the mode, owner or times of %s, made at %v and never synced",
			n.path(), n.attrChanges[o.attrs].when())
	}
	n.attrs = n.syncedAttrs
	n.attrChanges = nil
}

func (c *powerCut) restoreContent(n *inode, o, ext4 outcome) {
	if len(n.writes) == 0 && n.failure.count == 0 {
		return
	}
	left, missing := o.content(n)
	c.noteLostContent(n, left, missing, ext4)
	n.syncedData = left
	n.data = left.clone()
	n.writes = nil
	n.compactAt = 0
	n.failure = failure{}
}

func (c *powerCut) noteLostContent(n *inode, left content, missing []stamp, ext4 outcome) {
	onExt4, missingOnExt4 := ext4.content(n)
	strictOnly := !onExt4.equal(left)
	if !strictOnly {
		missing = missingOnExt4 // so that both models tell it alike
	}
	switch {
	case !strictOnly && left.equal(n.data): // whatever is missing, later changes had undone it
	case len(missing) == 0:
		c.noteLoss(n.path(), strictOnly, "lost the changes to %s that had failed to reach the disk", n.path())
	default:
		c.noteLoss(n.path(), strictOnly, "lost %d of %d unsynced changes to %s, the first made at %v, and left %d of %d bytes",
			len(missing), len(n.writes), n.path(), missing[0].when(), left.size, n.data.size)
	}
}

// content returns what o leaves in n, and when the changes were made that it leaves out.
func (o outcome) content(n *inode) (left content, missing []stamp) {
	left = n.syncedData.clone()
	size := left.size
	if o.sized > 0 {
		size = n.writes[o.sized-1].size
	}
	unseen := false // writes after a lost truncation belong to a file that the disk never saw
	for i, w := range n.writes {
		sized := i < o.sized
		unseen = unseen || w.truncates() && !sized
		applies := !unseen && (w.truncates() || o.reached[i])
		if applies {
			left.apply(w)
		}
		if !applies || w.resizes && !sized {
			missing = append(missing, w.stamp)
		}
	}
	left.resize(size)
	return left, missing
}

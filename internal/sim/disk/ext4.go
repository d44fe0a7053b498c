package disk

import (
	"slices"
	"time"
)

// Model says what a crash may lose. Both models make the same draws, and a disk
// keeps the books of both, so they differ only by the losses that are StrictOnly.
type Model int

const (
	// Strict may lose whatever was not synced, however old it is.
	Strict Model = iota
	// Ext4 keeps what Strict keeps, and what ext4 with its default options would then have too.
	// Its rules are from Linux's admin-guide/ext4.rst, fs/ext4/fsync.c and mm/page-writeback.c.
	Ext4
)

const (
	// commitAge is how long a transaction of the journal runs at most.
	commitAge = 5 * time.Second
	// writeBackAge is how long a write stays off the disk at most: it expires after
	// 30 s, the flusher comes every 5 s, and then the journal must commit its blocks.
	writeBackAge = 30*time.Second + 5*time.Second + commitAge
)

// stamp says when a change was made.
type stamp struct {
	step uint64 // counts a disk's changes from 1
	made time.Duration
}

// journal is ext4's record of names, attributes and truncations, which reach the disk in order.
// The steps after committed are its running transaction. No timer commits that, since a
// timer would hide a deadlock. Instead whoever looks at it checks its age first.
type journal struct {
	committed uint64
	began     time.Duration // of the running transaction, if there is one
}

// step stamps a change that is about to be made.
func (d *Disk) step() stamp {
	now := d.ageJournal()
	if d.journal.committed == d.steps {
		d.journal.began = now
	}
	d.steps++
	return stamp{d.steps, now}
}

// ageJournal commits the running transaction if its time has come, and returns the time.
func (d *Disk) ageJournal() time.Duration {
	now := d.elapsed()
	if now-d.journal.began >= commitAge {
		d.journal.committed = d.steps
	}
	return now
}

// commitsJournal reports whether ext4 would commit its running transaction for s. It does so for
// a file that is part of it. For a sync of data alone, only the size and new blocks count.
func (d *Disk) commitsJournal(s flush, dataOnly bool) bool {
	d.ageJournal()
	n := s.node
	n.recall(s.pages)
	last := n.changedStep
	if dataOnly {
		last = n.truncatedStep
	}
	needsMetadata := func(w dataChange) bool { return s.covers(w) && (w.resizes || w.allocates) }
	return n.is(TypeDir) || last > d.journal.committed || slices.ContainsFunc(n.writes, needsMetadata)
}

// orderWrites has the writes to n reach the disk before the journal commits the latest step.
// That is auto_da_alloc, for a file that replaces another or its own former content.
func (d *Disk) orderWrites(n *inode) {
	n.recall(Whole)
	for i, w := range slices.Backward(n.writes) {
		if w.truncates() {
			continue
		}
		if w.due != 0 {
			return // so have those before it
		}
		n.writes[i].due = d.steps
	}
}

// lastStep returns the latest step that the journal must have committed for o to come about.
func (o outcome) lastStep(n *inode) (step uint64) {
	if i := lastResize(n.writes[:o.sized]); i >= 0 {
		step = n.writes[i].step
	}
	if o.attrs > 0 {
		step = max(step, n.attrChanges[o.attrs-1].step)
	}
	return step
}

// lastResize returns the index of the last change of size, or -1.
func lastResize(writes []dataChange) int {
	for i, w := range slices.Backward(writes) {
		if w.resizes || w.truncates() {
			return i
		}
	}
	return -1
}

// continues reports whether one call made c and previous, in one page.
func (c dataChange) continues(previous dataChange) bool {
	return c.step == previous.step && c.page() == previous.page()
}

// onExt4 adds to o what ext4 would have of n at the time now, with its journal committed up to a step.
func (o outcome) onExt4(n *inode, committed uint64, now time.Duration) outcome {
	o.reached = slices.Clone(o.reached)
	for i, w := range n.writes {
		ordered := w.due != 0 && w.due <= committed
		if ordered || now-w.made >= writeBackAge {
			o.reached[i] = true
			o.sized = max(o.sized, i+1)
		}
	}
	// A page is written back whole, so a size is never in the middle of both a page and a write.
	for o.sized > 0 && o.sized < len(n.writes) && n.writes[o.sized].continues(n.writes[o.sized-1]) {
		o.sized++
	}
	// With data=ordered, a size that comes of appending follows what was appended.
	if last := lastResize(n.writes[:o.sized]); last >= 0 && !n.writes[last].truncates() {
		for i, w := range n.writes[:last+1] {
			o.reached[i] = o.reached[i] || w.resizes
		}
	}
	for o.attrs < len(n.attrChanges) && n.attrChanges[o.attrs].step <= committed {
		o.attrs++
	}
	return o
}

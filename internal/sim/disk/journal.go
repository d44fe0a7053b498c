package disk

import (
	"cmp"
	"maps"
	"slices"
)

// edit points a name at a file, or at nothing.
type edit struct {
	dir  *inode
	name string
	node *inode
}

// naming describes a change of names. A creation has only to, and a removal only from.
type naming struct{ from, to string }

// path returns the name that the change is about.
func (n naming) path() string { return cmp.Or(n.to, n.from) }

// words returns the change as something to do, and as something done.
func (n naming) words() (order, noun string) {
	switch {
	case n.from == "":
		return "create " + n.to, "creation of " + n.to
	case n.to == "":
		return "remove " + n.from, "removal of " + n.from
	}
	return "rename " + n.from + " to " + n.to, "rename of " + n.from + " to " + n.to
}

// nameChange is a creation, removal or rename: edits that reach the disk together or not at all.
type nameChange struct {
	naming
	stamp
	replaced *inode // the file that lost the name, if any
	edits    []edit // nil once committed
	// after lists the changes that must reach the disk first, or a crash would
	// leave a tree that no file system could. Some may be nil.
	after []*nameChange
}

// changeNames makes edits that are not yet synced.
func (d *Disk) changeNames(what naming, after []*nameChange, edits ...edit) *nameChange {
	d.chargeStores()
	first := edits[0]
	change := &nameChange{naming: what, stamp: d.step(), replaced: first.dir.entries[first.name], edits: edits, after: after}
	d.trimChanges()
	for _, e := range edits {
		change.after = append(change.after, e.dir.lastChange[e.name])
		if e.node != nil {
			if e.node.links == 0 {
				e.node.truncatedStep = change.step // it is new
			}
			e.node.links++
			e.node.parent = e.dir
			e.node.name = e.name
			d.changed(e.node)
		}
		if old := e.dir.entries[e.name]; old != nil {
			old.links--
			if old.links == 0 {
				// A directory cannot go before what was moved out of it has left.
				change.after = slices.AppendSeq(change.after, maps.Values(old.lastChange))
			}
			d.changed(old)
			d.release(old)
		}
		e.apply(e.dir.entries)
		e.dir.lastChange[e.name] = change
		d.modified(e.dir)
	}
	d.changes = append(d.changes, change)
	order, _ := what.words()
	d.record(Event{Text: order, Path: what.path()})
	return change
}

func (e edit) apply(entries map[string]*inode) {
	if e.node == nil && e.dir.source == "" {
		delete(entries, e.name)
	} else {
		entries[e.name] = e.node
	}
}

// route returns the changes on which the way from one directory to another rests.
// Without them, a rename between the two could lose both names or close a loop.
func (d *Disk) route(from, to *inode) []*nameChange {
	if from == to {
		return nil
	}
	changes := []*nameChange{d.lastMove}
	for ; !to.contains(from); to = to.parent {
		changes = append(changes, to.parent.lastChange[to.name])
	}
	return changes
}

func (c *nameChange) committed() bool { return c == nil || c.edits == nil }

// commit puts c, and all that must precede it, beyond the reach of a crash.
func (c *nameChange) commit() {
	if c.committed() {
		return
	}
	for _, earlier := range c.after {
		earlier.commit()
	}
	for _, e := range c.edits {
		e.apply(e.dir.syncedEntries)
		if e.dir.lastChange[e.name] == c {
			delete(e.dir.lastChange, e.name)
		}
	}
	*c = nameChange{}
}

func (c *nameChange) touches(dir *inode) bool {
	return slices.ContainsFunc(c.edits, func(e edit) bool { return e.dir == dir })
}

// commitNames commits the chosen changes. It asks about the oldest first.
func (d *Disk) commitNames(chosen func(*nameChange) bool) {
	for _, c := range d.changes {
		if !c.committed() && chosen(c) {
			c.commit()
		}
	}
	d.changes = slices.DeleteFunc(d.changes, (*nameChange).committed)
}

// The most that a disk remembers for a crash to undo, beyond what ext4 could lose.
const (
	mostChanges      = 1000
	mostRemovedBytes = 16 << 20
)

// trimChanges commits the oldest changes beyond those limits, or a directory
// that is never synced would keep every file that it ever had in memory.
func (d *Disk) trimChanges() {
	if d.trimmed == d.journal.committed {
		return
	}
	d.trimmed = d.journal.committed
	count := len(d.changes)
	var removed int64
	for _, c := range d.changes {
		removed += c.removedBytes()
	}
	d.commitNames(func(c *nameChange) bool {
		size := c.removedBytes()
		beyond := count > mostChanges || size > 0 && removed > mostRemovedBytes
		count--
		removed -= size
		return beyond && c.step <= d.journal.committed
	})
}

// removedBytes returns the size of the content that stays in memory for c's sake.
func (c *nameChange) removedBytes() int64 {
	n := c.replaced
	if n == nil || n.links > 0 {
		return 0
	}
	return max(n.data.stored, n.syncedData.stored)
}

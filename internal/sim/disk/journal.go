package disk

import (
	"cmp"
	"time"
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
	made  time.Duration
	edits []edit // nil once committed
	// after lists the changes that must reach the disk first, or a crash would
	// leave a tree that no file system could. Some may be nil.
	after []*nameChange
}

// changeNames makes edits that are not yet synced.
func (d *Disk) changeNames(what naming, after []*nameChange, edits ...edit) *nameChange {
	change := &nameChange{naming: what, made: d.elapsed(), edits: edits, after: after}
	for _, e := range edits {
		change.after = append(change.after, e.dir.lastChange[e.name])
		if e.node != nil {
			e.node.links++
			e.node.parent = e.dir
			e.node.name = e.name
			d.changed(e.node)
		}
		if old := e.dir.entries[e.name]; old != nil {
			old.links--
			if old.links == 0 {
				// A directory cannot go before what was moved out of it has left.
				change.after = append(change.after, old.changes...)
			}
			d.changed(old)
			d.release(old)
		}
		e.apply(e.dir.entries)
		e.dir.lastChange[e.name] = change
		e.dir.changes = append(e.dir.changes, change)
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
	}
	*c = nameChange{}
}

// sync commits the attributes and the content or entries of n, but not its name.
func (d *Disk) sync(n *inode) {
	for _, write := range n.writes {
		n.syncedData.apply(write)
	}
	for _, change := range n.changes {
		change.commit()
	}
	if len(n.lastChange) > 0 {
		n.lastChange = map[string]*nameChange{}
	}
	n.syncedAttrs = n.attrs
	n.writes = nil
	n.changes = nil
	delete(d.dirty, n)
}

// Sync commits everything. It cannot be made to fail.
func (d *Disk) Sync() {
	for n := range d.dirty { // in any order, as each change waits for those before it
		d.sync(n)
	}
	d.changes = nil
	d.record(Event{Text: "sync"})
}

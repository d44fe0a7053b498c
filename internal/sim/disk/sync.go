package disk

import (
	"slices"
	"syscall"
	"time"
)

// slowestSync is the most that the device takes. A crash can come meanwhile.
const slowestSync = 2 * time.Millisecond

// flush is what a sync has to write of one file. What changes while it is under way is no part of it.
type flush struct {
	node    *inode
	through uint64 // the last step
	pages   Range
	attrs   Attributes
}

func (d *Disk) beginFlush(n *inode, r Range) flush {
	return flush{node: n, through: d.steps, pages: r.widen(pageSize), attrs: n.attrs}
}

func (s flush) covers(w dataChange) bool {
	return w.step <= s.through && (w.truncates() || s.pages.contains(w.sector*sectorSize))
}

// AwaitDevice lets the time pass that writing to the device takes.
func (d *Disk) AwaitDevice() { d.wait(1 + time.Duration(d.random.Int64N(int64(slowestSync)))) }

// Sync puts the file's content, or a directory's entries, beyond the reach of a
// crash. The file's own name belongs to its directory. It waits for the device.
func (f *File) Sync() error { return f.sync(Whole, false) }

// SyncData is Sync for a range, and as fdatasync is to fsync.
func (f *File) SyncData(r Range) error { return f.sync(r, true) }

func (f *File) sync(r Range, dataOnly bool) error {
	d := f.disk
	n := f.node
	switch {
	case f.closed:
		return syscall.EBADF
	case n.is(TypeDevice):
		return syscall.EINVAL
	}
	d.takeStores(n, r.widen(pageSize))
	s := d.beginFlush(n, r)
	commits := d.commitsJournal(s, dataOnly)
	d.AwaitDevice()
	if err := f.attempt(OpSync); err != nil {
		if !n.is(TypeRegular) || !slices.Contains(deviceErrors, err) {
			return err
		}
		d.failFlush(s, err)
		return f.unreportedFailure()
	}
	d.finishFlush(s)
	if n.is(TypeDir) {
		d.commitNames(func(c *nameChange) bool { return c.step <= s.through && c.touches(n) })
	}
	if commits {
		d.journal.committed = max(d.journal.committed, s.through)
	}
	path := n.path()
	d.note(path, "sync %s", path)
	return f.unreportedFailure()
}

// Sync commits everything. It waits for the device, and cannot be made to fail.
func (d *Disk) Sync() {
	d.takeAllStores()
	through := d.steps
	var all []flush
	for n := range d.dirty { // in any order, as none depends on another
		all = append(all, d.beginFlush(n, Whole))
	}
	d.AwaitDevice()
	for _, s := range all {
		d.finishFlush(s)
	}
	d.commitNames(func(c *nameChange) bool { return c.step <= through })
	d.journal.committed = max(d.journal.committed, through)
	d.record(Event{Text: "sync"})
}

// finishFlush commits the content and the attributes of a file.
func (d *Disk) finishFlush(s flush) {
	n := s.node
	s.commitWrites()
	if s.through >= n.syncedStep { // or a later sync has overtaken this one
		n.syncedStep = s.through
		n.syncedAttrs = s.attrs
		n.attrChanges = slices.DeleteFunc(n.attrChanges, func(c attrChange) bool { return c.step <= s.through })
	}
	if n.changedStep <= s.through && n.unsynced() == 0 && n.failure.count == 0 {
		delete(d.dirty, n)
	}
}

// commitWrites commits the writes that s covers. Sizes reach the disk in
// sequence, so of the other writes before them only the data stays unsynced.
func (s flush) commitWrites() {
	n := s.node
	n.recall(s.pages)
	if slices.ContainsFunc(n.writes, dataChange.truncates) {
		n.recall(Whole) // it may cut any of them short
	}
	end := len(n.writes)
	for end > 0 && !s.covers(n.writes[end-1]) {
		end--
	}
	var passed []dataChange
	for _, w := range n.writes[:end] {
		if !s.covers(w) {
			passed = append(passed, w)
			continue
		}
		n.syncedData.apply(w)
		for i := 0; w.truncates() && i < len(passed); i++ {
			passed[i].data = within(w.size, passed[i].sector, passed[i].data)
		}
	}
	for _, w := range passed {
		if w.data != "" {
			n.backlog.add(w)
		}
	}
	n.writes = slices.Delete(n.writes, 0, end)
	if len(n.writes) == 0 && cap(n.writes) > fewWrites {
		n.writes = nil
	}
}

// deviceErrors are those that writing a page back can end in. With any other, a sync has not begun.
var deviceErrors = []error{syscall.EIO, syscall.ENOSPC, syscall.EDQUOT}

// failure is the record of a file's failed writes to the device. Each open file reports the latest once.
type failure struct {
	err      error
	count    int
	reported int // the most that any open file has reported
}

// failFlush gives up on some, none or all of what s covers. Linux marks
// such pages clean, so they can still be read but no later sync writes them.
func (d *Disk) failFlush(s flush, err error) {
	n := s.node
	n.recall(s.pages)
	f := d.part(mixed)
	failed := 0
	for i, w := range n.writes {
		if s.covers(w) && !w.truncates() && !w.failed && !d.survives(f) {
			n.writes[i].failed = true
			failed++
		}
	}
	n.failure.err = err
	n.failure.count++
	if failed > 0 {
		d.noteLoss(n.path(), false, "a failed sync lost %d changes to %s, which can be read until a crash", failed, n.path())
	}
}

func (f *File) unreportedFailure() error {
	failure := &f.node.failure
	if f.reported == failure.count {
		return nil
	}
	f.reported = failure.count
	failure.reported = failure.count
	return failure.err
}

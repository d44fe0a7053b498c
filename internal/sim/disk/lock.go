package disk

import (
	"cmp"
	"slices"
	"syscall"
)

// LockKind is one of Linux's kinds of advisory lock.
type LockKind int

// The kinds of lock. The two kinds of record lock exclude each other, and ignore Flock.
const (
	Flock         LockKind = iota
	FileRecord             // owned by an open file, as with F_OFD_SETLK
	ProcessRecord          // owned by the host's one process, as with F_SETLK
)

// LockMode is how strongly a lock is held.
type LockMode int

// The modes.
const (
	Unlocked LockMode = iota
	Shared
	Exclusive
)

// Lock is a lock on a range of a file. That of a Flock is Whole.
type Lock struct {
	Kind LockKind
	Mode LockMode
	Range
}

// heldLock is a lock with its owner. One owner's locks never overlap, and touch only if their modes differ.
type heldLock struct {
	Lock
	file *File // nil for the process
}

func (f *File) holding(l Lock) heldLock {
	if l.Kind == ProcessRecord {
		return heldLock{l, nil}
	}
	return heldLock{l, f}
}

func (l heldLock) sameOwner(other heldLock) bool { return l.Kind == other.Kind && l.file == other.file }

// SetLock takes, converts or drops a lock. It returns EAGAIN rather than wait.
func (f *File) SetLock(l Lock) error {
	if f.closed {
		return syscall.EBADF
	}
	if f.Conflict(l).Mode == Unlocked {
		f.node.setLock(f.holding(l))
		return nil
	}
	if l.Kind == Flock { // flock gives up the old lock even if it cannot have the new
		f.Unlock(Flock)
	}
	return syscall.EAGAIN
}

// Unlock drops all of the owner's locks of one kind.
func (f *File) Unlock(kind LockKind) {
	if !f.closed {
		f.node.setLock(f.holding(Lock{kind, Unlocked, Whole}))
	}
}

// Conflict returns the first lock that stands in the way of l, or one that is Unlocked.
func (f *File) Conflict(l Lock) Lock {
	for _, held := range f.node.locks {
		sameFamily := (held.Kind == Flock) == (l.Kind == Flock)
		modesConflict := l.Mode != Unlocked && max(l.Mode, held.Mode) == Exclusive
		if sameFamily && modesConflict && held.overlaps(l.Range) && !held.sameOwner(f.holding(l)) {
			return held.Lock
		}
	}
	return Lock{}
}

// setLock puts l in the place of whatever its owner holds of its range.
func (n *inode) setLock(l heldLock) {
	var locks []heldLock
	for _, held := range n.locks {
		apart := held.End < l.Start || l.End < held.Start
		switch {
		case apart || !held.sameOwner(l):
			locks = append(locks, held)
		case held.Mode == l.Mode:
			l.Range = Range{min(l.Start, held.Start), max(l.End, held.End)}
		default:
			before, after := held, held
			before.End = l.Start
			after.Start = l.End
			locks = append(locks, before, after)
		}
	}
	locks = append(locks, l)
	n.locks = slices.DeleteFunc(locks, func(l heldLock) bool { return l.Mode == Unlocked || l.Start >= l.End })
	slices.SortStableFunc(n.locks, func(a, b heldLock) int { return cmp.Compare(a.Start, b.Start) })
}

package disk

import (
	"slices"
	"syscall"
)

// LockKind is one of Linux's kinds of advisory lock. Here each covers a whole file.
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

type owner struct {
	kind LockKind
	file *File // nil for the process
}

type lock struct {
	owner
	mode LockMode
}

func (f *File) owner(kind LockKind) owner {
	if kind == ProcessRecord {
		return owner{kind, nil}
	}
	return owner{kind, f}
}

// Lock takes, converts or drops a lock. It returns EAGAIN rather than wait.
func (f *File) Lock(kind LockKind, mode LockMode) error {
	if f.stale() {
		return syscall.EBADF
	}
	free := f.Conflict(kind, mode) == Unlocked
	if free || kind == Flock { // flock gives up the old lock even if it cannot have the new
		f.node.unlock(f.owner(kind))
	}
	if !free {
		return syscall.EAGAIN
	}
	if mode != Unlocked {
		f.node.locks = append(f.node.locks, lock{f.owner(kind), mode})
	}
	return nil
}

// Conflict returns the mode of a lock that stands in the way of this one, or Unlocked.
func (f *File) Conflict(kind LockKind, mode LockMode) LockMode {
	for _, held := range f.node.locks {
		otherOwner := held.owner != f.owner(kind)
		sameFamily := (held.kind == Flock) == (kind == Flock)
		modesConflict := mode != Unlocked && max(mode, held.mode) == Exclusive
		if otherOwner && sameFamily && modesConflict {
			return held.mode
		}
	}
	return Unlocked
}

func (n *inode) unlock(o owner) {
	n.locks = slices.DeleteFunc(n.locks, func(held lock) bool { return held.owner == o })
}

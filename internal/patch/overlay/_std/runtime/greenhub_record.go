package runtime

import (
	"internal/cpu"
	"unsafe"
)

// Libraries pad their structures to the size of Go's locks, so the patch cannot add to
// that. It takes over the word of a semaphore, and keeps whatever else a lock needs, that
// semaphore included, in a record that exists only while it is needed.

// GreenLockID is the address of a GreenLock, or that of a GreenReaders plus one. It keeps
// nothing alive, so the leak profile can still tell that a lock is out of everyone's reach.
type GreenLockID uintptr

func (id GreenLockID) isReaders() bool { return id&1 != 0 }

// word returns the lock's word. The lock may be garbage by now, so the caller must read
// the word at once, and trust it only if it then finds someone waiting for the lock.
//
//go:nosplit
func (id GreenLockID) word() unsafe.Pointer { return unsafe.Pointer(id &^ 1) }

// greenRecord is guarded by its bucket's lock.
type greenRecord struct {
	id GreenLockID

	// For goroutines that wait in Go's own way.
	semaphore uint32
	pins      int32

	// For greenlets.
	lines   *greenLine
	flags   uintptr // the address of GreenWait.Flags, which a member of a line keeps alive
	waiting greenWaitTime

	// For an RWMutex: how many read locks each goroutine has listed, and their sum.
	readers greenTree[int32]
	reads   int32
}

func (r *greenRecord) inUse() bool {
	return r.pins > 0 || r.semaphore > 0 || r.lines != nil || r.reads > 0
}

const greenBucketBits = 8

// greenBucket holds the records of some locks. There are many only so that threads seldom meet.
type greenBucket struct {
	lock       mutex
	records    greenTree[greenRecord]
	untilSweep int // read locks to be listed before the next sweep
	_          cpu.CacheLinePad
}

var greenBuckets [1 << greenBucketBits]greenBucket

func (id GreenLockID) bucket() *greenBucket {
	return &greenBuckets[greenHash(uintptr(id))>>(64-greenBucketBits)]
}

// lockRecord returns id's record with its bucket locked.
func (id GreenLockID) lockRecord() *greenRecord {
	b := id.bucket()
	lock(&b.lock)
	r := b.records.obtain(uintptr(id))
	r.id = id
	return r
}

// unlock ends lockRecord, and deletes r unless it is in use.
func (r *greenRecord) unlock() {
	b := r.id.bucket()
	if !r.inUse() {
		b.records.remove(uintptr(r.id))
	}
	unlock(&b.lock)
}

// PinSemaphore returns the semaphore whose place the lock has taken, until UnpinSemaphore.
func (id GreenLockID) PinSemaphore() *uint32 {
	r := id.lockRecord()
	r.pins++
	r.unlock()
	return &r.semaphore
}

// UnpinSemaphore undoes one PinSemaphore.
func (id GreenLockID) UnpinSemaphore() {
	r := id.lockRecord()
	r.pins--
	r.unlock()
}

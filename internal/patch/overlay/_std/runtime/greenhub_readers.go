package runtime

import "unsafe"

// GreenReaders stands for the readers of an RWMutex, as one lock with many holders.
//
// A goroutine keeps its latest read locks to itself, which costs next to nothing. It lists
// them in their locks' records when it has too many, and before it waits or ends.
type GreenReaders struct {
	listed greenListed // guarded by the bucket's lock
}

// greenListed is the number of listed read locks times greenOneRead, plus a flag. One
// goroutine may release another's, and if that is not listed yet, the number goes below
// zero until it is.
type greenListed int32

const (
	// greenHandedOn is set for good once that has happened. Read locks are all alike, so
	// nothing says whose was released. From then on they are listed without a name.
	greenHandedOn greenListed = 1
	greenOneRead  greenListed = 2
)

func (l greenListed) count() int32 { return int32(l >> 1) }

// named reports whether the lock's record has the names of its listed readers.
func (l greenListed) named() bool { return l&greenHandedOn == 0 && l.count() > 0 }

// ID names r to a writer that waits for it.
func (r *GreenReaders) ID() GreenLockID { return GreenLockID(unsafe.Pointer(r)) | 1 }

// Acquired records that the caller is one of r.
func (r *GreenReaders) Acquired() {
	s := &getg().greenLocks
	if int(s.unlistedCount) == len(s.unlisted) {
		s.listReads()
	}
	s.held++
	s.unlisted[s.unlistedCount] = r
	s.unlistedCount++
}

// Releasing undoes an Acquired, which may have been another goroutine's.
func (r *GreenReaders) Releasing() {
	s := &getg().greenLocks
	for i := int(s.unlistedCount) - 1; i >= 0; i-- {
		if s.unlisted[i] == r {
			s.held--
			s.unlistedCount--
			s.unlisted[i] = s.unlisted[s.unlistedCount]
			s.unlisted[s.unlistedCount] = nil
			return
		}
	}
	record := r.ID().lockRecord()
	record.checkNames(r.listed)
	if record.removeRead(s.name) {
		s.held--
	} else {
		r.listed |= greenHandedOn
	}
	r.listed -= greenOneRead
	record.checkNames(r.listed)
	record.unlock()
}

// listReads lets writers see the caller's read locks.
func (s *greenLockState) listReads() {
	for s.unlistedCount > 0 {
		s.unlistedCount--
		s.unlisted[s.unlistedCount].list(s.name)
		s.unlisted[s.unlistedCount] = nil
	}
}

func (r *GreenReaders) list(reader greenHolder) {
	record := r.ID().lockRecord()
	record.checkNames(r.listed)
	r.listed += greenOneRead
	if r.listed.named() {
		*record.readers.obtain(uintptr(reader))++
		record.reads++
	}
	record.unlock()
	r.ID().bucket().sweepIfDue()
}

// removeRead forgets one of reader's read locks, and reports whether it had any.
func (r *greenRecord) removeRead(reader greenHolder) bool {
	count := r.readers.find(uintptr(reader))
	if count == nil {
		return false
	}
	r.reads--
	*count--
	if *count == 0 {
		r.readers.remove(uintptr(reader))
	}
	return true
}

// checkNames forgets r's readers unless the lock says that it has named ones. They may be
// those of an earlier lock at this address, which was never released.
func (r *greenRecord) checkNames(listed greenListed) {
	if !listed.named() {
		r.readers.root = nil
		r.reads = 0
	}
}

// sweepIfDue forgets the readers that have ended, whose locks may never be released.
// A sweep waits for as many listings as it left entries, so it adds a constant to each.
func (b *greenBucket) sweepIfDue() {
	lock(&b.lock)
	b.untilSweep--
	if b.untilSweep < 0 {
		b.untilSweep = 0
		b.records.retain(func(_ uintptr, r *greenRecord) bool {
			readers := r.forgetEndedReaders()
			if r.inUse() {
				b.untilSweep += 1 + readers
			}
			return r.inUse()
		})
	}
	unlock(&b.lock)
}

// forgetEndedReaders returns how many readers are left.
func (r *greenRecord) forgetEndedReaders() (left int) {
	r.readers.retain(func(reader uintptr, count *int32) bool {
		if greenHolder(reader).goroutine() == nil {
			r.reads -= *count
			return false
		}
		left++
		return true
	})
	return left
}

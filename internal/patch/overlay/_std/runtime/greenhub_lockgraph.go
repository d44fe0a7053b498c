package runtime

import "internal/runtime/atomic"

// This file tells diagnostics who waits for whom.

func (greenAPI) Locks(waits func(goroutine int64, lock uintptr, serial uint32), holds func(goroutine int64, lock uintptr)) {
	all, count := atomicAllG()
	for place := range count {
		gp := atomicAllGIndex(all, place)
		s := &gp.greenLocks
		for i := range s.unlisted {
			if r := s.unlisted[i]; r != nil {
				holds(greenOwner(gp), uintptr(r.ID()))
			}
		}
		serial := atomic.Load(&s.changes)
		awaited := GreenLockID(atomic.Loaduintptr((*uintptr)(&s.awaited)))
		if awaited == 0 {
			continue
		}
		waits(greenOwner(gp), uintptr(awaited), serial)
		for _, name := range awaited.holders() {
			if holder := name.goroutine(); holder != nil {
				holds(greenOwner(holder), uintptr(awaited))
			}
		}
	}
}

// greenOwner returns the goroutine that gp acts for, which differs in an iter.Pull body.
func greenOwner(gp *g) int64 {
	if m := gp.green; m != nil {
		return m.id &^ greenIDBit
	}
	return int64(gp.goid)
}

// holders returns the holder of an exclusive lock, or the listed readers of an RWMutex.
func (id GreenLockID) holders() (names []greenHolder) {
	if !id.isReaders() {
		return append(names, id.holder())
	}
	r := id.lockRecord()
	r.readers.contains(func(reader uintptr) bool {
		names = append(names, greenHolder(reader))
		return false
	})
	r.unlock()
	return names
}

// greenBlockedOnLock reports whether the leak profile must ask about gp's lock, and not
// about the record whose semaphore gp waits on, which is always in reach.
func greenBlockedOnLock(gp *g) bool {
	return readgstatus(gp) == _Gwaiting && gp.waitreason.isSyncWait() && gp.greenLocks.awaited != 0
}

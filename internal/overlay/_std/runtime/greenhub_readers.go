package runtime

import "internal/runtime/atomic"

// GreenReaders stands for the readers of an RWMutex, as one lock whose holder has
// parked if any of them has.
type GreenReaders struct {
	GreenLock
	orphans int32 // read locks that no goroutine keeps track of; they count as parked
}

// BeginRead records that the caller is one of r.
func (r *GreenReaders) BeginRead() {
	if s := &getg().greenLocks; int(s.reads) < len(s.reading) {
		s.reading[s.reads] = r
		s.reads++
	} else {
		r.orphan()
	}
}

func (r *GreenReaders) orphan() {
	atomic.Xaddint32(&r.holder, -1)
	atomic.Xaddint32(&r.orphans, 1)
}

// EndRead undoes a BeginRead, which may have been another goroutine's.
func (r *GreenReaders) EndRead() {
	s := &getg().greenLocks
	for i := int(s.reads) - 1; i >= 0; i-- {
		if s.reading[i] == r {
			s.reads--
			s.reading[i] = s.reading[s.reads]
			s.reading[s.reads] = nil
			return
		}
	}
	for n := atomic.Loadint32(&r.orphans); n > 0; n = atomic.Loadint32(&r.orphans) {
		if atomic.Casint32(&r.orphans, n, n-1) {
			atomic.Xaddint32(&r.holder, 1)
			return
		}
	}
}

func (s *greenLockState) isReading(l *GreenLock) bool {
	for _, r := range s.reading[:s.reads] {
		if &r.GreenLock == l {
			return true
		}
	}
	return false
}

// end is for a goroutine that has finished.
func (s *greenLockState) end() {
	for _, r := range s.reading[:s.reads] {
		r.orphan()
	}
	*s = greenLockState{slot: s.slot}
}

// parkReads makes the caller count as a parked reader, until resumeReads.
func (s *greenLockState) parkReads() {
	if s.unaided > 0 || s.awaits != nil && s.awaits.holderState(0) != greenParked {
		return
	}
	s.readsParked = true
	for _, r := range s.reading[:s.reads] {
		atomic.Xaddint32(&r.holder, -1)
	}
}

func (s *greenLockState) resumeReads() {
	s.readsParked = false
	for _, r := range s.reading[:s.reads] {
		atomic.Xaddint32(&r.holder, 1)
	}
}

package runtime

import (
	"internal/abi"
	"internal/runtime/atomic"
	"unsafe"
)

// GreenLock is what the patch adds to each of Go's exclusive locks, so that a greenlet
// can tell a holder that is running from one that may be waiting for the hub.
type GreenLock struct {
	holder greenHolder // zero if there is none, or it is running and has yet to say so
}

// ID names l to those who wait for it. It keeps l off the stack, where its address could change.
func (l *GreenLock) ID() GreenLockID { return GreenLockID(unsafe.Pointer(abi.Escape(l))) }

// Acquired records that the caller holds l.
func (l *GreenLock) Acquired() {
	s := &getg().greenLocks
	s.held++
	l.holder = s.name
}

// Releasing precedes the release of l, by any goroutine.
func (l *GreenLock) Releasing() {
	if s := &getg().greenLocks; l.holder == s.name {
		s.held--
	}
	l.holder = 0
}

// holder returns who holds the exclusive lock id.
func (id GreenLockID) holder() greenHolder { return greenHolder(atomic.Load((*uint32)(id.word()))) }

// greenHolder names a goroutine in 32 bits. The low ones are its place in allgs, plus one.
// The rest count the earlier users of that g who ended with a lock held.
type greenHolder uint32

const (
	greenPlaceBits = 24
	greenPlaceMask = 1<<greenPlaceBits - 1
	// greenUnnamed is shared by the goroutines whose place does not fit. They count as parked.
	greenUnnamed = greenPlaceMask
)

// goroutine returns whom h names, or nil if that has ended.
func (h greenHolder) goroutine() *g {
	all, count := atomicAllG()
	place := uintptr(h & greenPlaceMask)
	if place == 0 || place == greenUnnamed || place > count {
		return nil
	}
	gp := atomicAllGIndex(all, place-1)
	if greenHolder(atomic.Load((*uint32)(&gp.greenLocks.name))) != h {
		return nil
	}
	return gp
}

func allgadd(gp *g) {
	allgaddUnpatched(gp)
	all, place := atomicAllG()
	for atomicAllGIndex(all, place-1) != gp {
		place--
	}
	gp.greenLocks.name = greenHolder(min(place, greenUnnamed))
}

// greenLockState is a goroutine's side of its locks. Only that goroutine writes it.
type greenLockState struct {
	name greenHolder
	held int32 // locks that it has taken and has not itself released

	// What it is doing, for those who wait for its locks; see greenHolder.observe.
	changes uint32      // counts its parks, and the changes of away, awaited and pulling
	away    int32       // above zero, it has given up its baton or is in a call that blocks
	hidden  int32       // above zero, it waits for nothing that a greenlet can hold up
	awaited GreenLockID // the lock that it wants, or zero
	pulling GreenLockID // the greenIterator.running of the body that runs in its place, or zero

	programsSemaphore bool // its latest semaphore was not one of the runtime's own

	// Its latest read locks, which their RWMutexes do not list yet.
	unlisted      [4]*GreenReaders
	unlistedCount uint8
}

// parksIn reports whether a wait is the program's. Only a plain goroutine is ever in those
// that greenUserWait leaves out.
func (s *greenLockState) parksIn(reason waitReason) bool {
	if reason == waitReasonSemacquire {
		return s.programsSemaphore
	}
	return greenUserWait(reason) || reason.isIdleInSynctest()
}

// beginPark precedes each wait of the program's.
func (s *greenLockState) beginPark() {
	s.listReads()
	s.changes++
}

// beginAway makes the caller count as parked, whatever its goroutine does, until endAway.
func (s *greenLockState) beginAway() {
	s.beginPark()
	s.away++
}

func (s *greenLockState) endAway() {
	s.away--
	s.changes++
}

// BeginWait says that the caller wants the lock id, until EndWait.
func (id GreenLockID) BeginWait() {
	s := &getg().greenLocks
	s.beginPark()
	atomic.Storeuintptr((*uintptr)(&s.awaited), uintptr(id))
}

// EndWait must come before the caller says that it holds the lock.
func (GreenLockID) EndWait() {
	s := &getg().greenLocks
	atomic.Storeuintptr((*uintptr)(&s.awaited), 0)
	s.changes++
}

// setPulling says which iter.Pull body the caller waits for, or with zero that none.
func (s *greenLockState) setPulling(running GreenLockID) {
	s.pulling = running
	s.changes++
}

// disown keeps the next user of a g from being taken for the holder of what is left locked.
func (s *greenLockState) disown() {
	s.listReads()
	if s.held != 0 {
		atomic.Store((*uint32)(&s.name), uint32(s.name+1<<greenPlaceBits))
	}
	s.held = 0
}

// end is for a goroutine that has finished.
func (s *greenLockState) end() {
	s.disown()
	s.away = 0
	s.hidden = 0
	s.awaited = 0
	s.pulling = 0
	s.changes++
}

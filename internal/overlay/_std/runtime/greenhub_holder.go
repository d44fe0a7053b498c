package runtime

import "internal/runtime/atomic"

// GreenLock is what the patch adds to each of Go's locks, so that a greenlet can
// tell a holder that will soon let go from one that may be waiting for the hub.
type GreenLock struct {
	// Above zero, the holder's slot. Zero if there is none, or it is running and
	// has yet to say so. Below zero, it is not worth waiting for. For the readers of
	// an RWMutex, minus the number that have parked.
	holder int32
}

// greenLockState is a goroutine's side of its locks.
type greenLockState struct {
	slot        int32 // its place in allgs, plus one
	reads       uint8 // entries of reading
	readsParked bool
	unaided     uint8      // nested calls of GreenBeginUnaided
	awaits      *GreenLock // what it is blocked on, if that is no wait of a hub's
	reading     [3]*GreenReaders
}

func allgadd(gp *g) {
	allgaddUnpatched(gp)
	all, n := atomicAllG()
	for atomicAllGIndex(all, n-1) != gp {
		n--
	}
	gp.greenLocks.slot = int32(n)
}

// Acquired records that the caller holds l, and reports whether it should ask Starving.
func (l *GreenLock) Acquired() (starving bool) {
	l.holder = getg().greenLocks.slot
	return greenTotalInterest.starving > 0
}

// Releasing precedes the release of l, and Released follows it.
func (l *GreenLock) Releasing() { l.holder = 0 }

// GreenAwait says which lock the caller is about to block on, or with nil that it has finished.
func GreenAwait(l *GreenLock) { getg().greenLocks.awaits = l }

// GreenBeginUnaided starts work that no greenlet can hold up. It never switches, and
// neither does a wait for a lock that the caller holds meanwhile, however long.
func GreenBeginUnaided() {
	GreenHide()
	getg().greenLocks.unaided++
}

// GreenEndUnaided undoes GreenBeginUnaided.
func GreenEndUnaided() {
	getg().greenLocks.unaided--
	GreenReveal()
}

type greenHolderState uint8

const (
	greenRunning greenHolderState = iota
	greenUnaided
	greenParked
)

// greenChain is the longest chain of goroutines, each blocked on a lock of the next, that is followed.
const greenChain = 8

// holderState says what l's holder is doing.
func (l *GreenLock) holderState(chain int) greenHolderState {
	slot := atomic.Loadint32(&l.holder)
	if slot == 0 && !getg().greenLocks.isReading(l) {
		return greenRunning
	}
	all, slots := atomicAllG()
	if slot <= 0 || uintptr(slot) > slots || chain == greenChain {
		return greenParked
	}
	state, gp := greenRunning, atomicAllGIndex(all, uintptr(slot-1))
	// The holder runs meanwhile, so what explains a wait is read on both sides of the status.
	unaided, awaited := gp.greenLocks.unaided, gp.greenLocks.awaits
	status, mark := readgstatus(gp)&^_Gscan, gp.green
	if awaited == nil {
		awaited = gp.greenLocks.awaits
	}
	switch {
	case unaided > 0 || gp.greenLocks.unaided > 0:
		state = greenUnaided
	case awaited != nil:
		state = awaited.holderState(chain + 1)
	case gp == getg(), status == _Gdead, mark != nil && mark.away, status == _Gwaiting && greenUserWait(gp.waitreason):
		state = greenParked
	}
	if atomic.Loadint32(&l.holder) != slot {
		return greenRunning // it let go first
	}
	return state
}

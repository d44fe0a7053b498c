package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

// A greenlet stays out of a lock's own queue, where a wake-up or a hand-off would be
// wasted on it while its hub is busy. It joins its hub's line for that lock instead. There
// it keeps the baton for as long as the holder runs, and parks once the holder has.

// GreenAwaited is the bit of GreenWait.Flags that is set while greenlets want the lock.
const GreenAwaited = 1 << 3

// The values of GreenWait.Reason.
const (
	GreenMutexLock    = uint8(waitReasonSyncMutexLock)
	GreenRWMutexLock  = uint8(waitReasonSyncRWMutexLock)
	GreenRWMutexRLock = uint8(waitReasonSyncRWMutexRLock)
)

// GreenWait is a greenlet's wait for a lock.
type GreenWait struct {
	Lock GreenLockID
	// Flags tells whoever releases the lock that it must call Released or Wake. It is
	// nil for a lock whose every release does.
	Flags  *int32
	Reason uint8
	Skip   int // how many frames above the caller a profile's stack begins
}

// How a greenlet looks at a lock whose holder is running. No outcome depends on these.
const (
	greenSpins       = 4  // looks before the first sleep
	greenShortSleeps = 24 // looks before the sleeps grow long
	greenSpinLength  = 30
	greenShortSleep  = 10_000 // nanoseconds
	greenLongSleep   = 1_000_000
)

// greenGiveWayTime is how many nanoseconds a free lock is left to a starving greenlet of
// another hub. It bounds how long a busy hub keeps others from the lock.
const greenGiveWayTime = 50_000_000

// Contend calls try until that succeeds. If the caller is then not the lock's one holder,
// it must call Wake, for the next in line.
func (w GreenWait) Contend(try func() bool) {
	for look := 0; look < greenSpins && !w.Lock.holderParked(greenPath{}); look++ {
		if try() {
			return
		}
		greenPause(look)
	}
	began := int64(0)
	if atomic.Load64(&blockprofilerate) > 0 {
		began = cputicks()
	}
	w.Lock.BeginWait()
	line := w.join()
	lostTurn := false
	for look := greenSpins; ; {
		releases := atomic.Load(&line.releases)
		if try() {
			break
		}
		if lostTurn || look >= greenShortSleeps {
			line.starving.cas(0, guintptr(unsafe.Pointer(getg())))
		}
		if w.Lock.holderParked(greenPath{}) {
			w.announce()
			lostTurn = line.park(&w, releases, lostTurn) || lostTurn
		} else {
			greenPause(look)
			look = min(look+1, greenShortSleeps)
		}
	}
	line.leave(getg())
	w.Lock.EndWait()
	KeepAlive(w.Flags)
	if began != 0 {
		blockevent(cputicks()-began, 2+w.Skip)
	}
}

// announce has the caller's hub look out for a deadlock.
func (w *GreenWait) announce() {
	m := getg().green
	m.hidden++
	ignoring := greenEnableRace()
	m.hub.host.WaitsForLock()
	greenRestoreRace(ignoring)
	m.hidden--
	w.Lock.BeginWait() // a wait for one of the hub's own locks would have ended this one
}

// greenPause passes the time before the next look, and keeps the baton.
func greenPause(look int) {
	var never note
	switch {
	case look < greenSpins:
		procyield(greenSpinLength)
	case look < greenShortSleeps:
		notetsleepg(&never, greenShortSleep)
	default:
		notetsleepg(&never, greenLongSleep)
	}
}

// Starving reports whether a greenlet has asked those who take the lock to let it go first.
func (id GreenLockID) Starving() bool { return id.starvingLine() != nil }

func (id GreenLockID) starvingLine() *greenLine {
	r := id.lockRecord()
	line := r.lines
	for line != nil && line.starving == 0 {
		line = line.next
	}
	r.unlock()
	return line
}

// GiveWay is for a caller that has just released the lock, and lets the starving greenlet take it.
func (id GreenLockID) GiveWay() {
	line := id.starvingLine()
	if line == nil {
		return
	}
	if line.hub.held() {
		greenYield()
		return
	}
	starving := line.starving
	deadline := nanotime() + greenGiveWayTime
	for look := 0; line.starving == starving && nanotime() < deadline; look++ {
		greenPause(look)
	}
	line.starving.cas(starving, 0) // its hub is busy
}

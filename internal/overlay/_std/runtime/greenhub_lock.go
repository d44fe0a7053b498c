package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

// A greenlet stays out of a lock's own queue, where a wake-up or a hand-off would
// be wasted on it while its hub is busy. It keeps the baton while the holder runs,
// and otherwise parks in its hub's line for that lock.

const (
	greenInLine = 1 // in GreenLock.interest

	greenSpins     = 4  // tries before the first nap
	greenShortNaps = 24 // tries before naps last a millisecond, and the waiter is starving
	greenCourtesy  = 70 // tries for which a free lock is left to a starving greenlet: about 50 ms

	// A greenlet waits this long for one running holder, which may be spinning on the hub.
	greenPatience = 1_000_000_000
	// No nap counts for more, or a suspended process would lose its patience.
	greenLongestNap = 20_000_000
)

// greenLine is the greenlets of one hub that want one lock. Its bucket's lock guards it.
type greenLine struct {
	lock     *GreenLock
	hub      *greenHub
	next     *greenLine
	members  int
	parked   gQueue
	woken    guintptr // the one that is on its way to try again
	releases uint32
}

type greenBucket struct {
	lock  mutex
	lines *greenLine
}

var greenBuckets [1021]greenBucket

func (l *GreenLock) bucket() *greenBucket {
	return &greenBuckets[uintptr(unsafe.Pointer(l))/8%uintptr(len(greenBuckets))]
}

// Contend calls try, for a greenlet, until that succeeds. If it does so without
// making the caller l's one holder, the caller must call Released.
func (l *GreenLock) Contend(try func() bool) {
	if l.Outwait(try) {
		return
	}
	gp, b, line := getg(), l.bucket(), l.join()
	gp.green.line = line
	for lost := false; ; {
		releases := atomic.Load(&line.releases)
		if l.Outwait(try) {
			break
		}
		if lost {
			l.starve()
		}
		lock(&b.lock)
		if line.releases != releases {
			unlock(&b.lock)
			continue
		}
		if lost {
			line.parked.push(gp)
		} else {
			line.parked.pushBack(gp)
		}
		goparkunlock(&b.lock, waitReasonSyncMutexLock, traceBlockSync, 3)
		lock(&b.lock)
		line.woken, lost = 0, true
		unlock(&b.lock)
	}
	gp.green.line = nil
	line.leave()
}

// Outwait calls try, keeping the baton, until that succeeds or the holder has parked.
func (l *GreenLock) Outwait(try func() bool) bool {
	holder, patience := l.holder, int64(greenPatience)
	for tries := 0; !try(); tries++ {
		switch state, now := l.holderState(0), atomic.Loadint32(&l.holder); {
		case state == greenParked:
			return false
		case state == greenPrinting || now != holder:
			holder, patience = now, greenPatience
		case patience <= 0:
			if holder > 0 {
				atomic.Casint32(&l.holder, holder, -1) // so that no one else waits as long
			}
			return false
		}
		if tries >= greenShortNaps {
			l.starve()
		}
		start := nanotime()
		greenNap(tries)
		patience -= min(nanotime()-start, greenLongestNap)
	}
	l.endStarving(getg().greenLocks.slot)
	return true
}

func greenNap(tries int) {
	var never note
	switch {
	case tries < greenSpins:
		procyield(30)
	case tries < greenShortNaps:
		notetsleepg(&never, 10_000)
	default:
		notetsleepg(&never, 1_000_000)
	}
}

func (l *GreenLock) starving() (slot int32) { return int32(atomic.Load(&l.interest) >> 1) }

// starve asks those who take l to let the caller go first, unless another has asked.
func (l *GreenLock) starve() {
	if old := atomic.Load(&l.interest); old <= greenInLine {
		atomic.Cas(&l.interest, old, old|uint32(getg().greenLocks.slot)<<1)
	}
}

func (l *GreenLock) endStarving(slot int32) {
	for old := atomic.Load(&l.interest); int32(old>>1) == slot; old = atomic.Load(&l.interest) {
		atomic.Cas(&l.interest, old, old&greenInLine)
	}
}

// GiveWay is for a caller that has just released l, and lets the starving greenlet take it.
func (l *GreenLock) GiveWay() {
	slot := l.starving()
	if slot == 0 {
		return
	}
	if ours, theirs := getg().green, greenInSlot(slot).green; ours != nil && theirs != nil && ours.hub == theirs.hub && !ours.away {
		greenYield()
		return
	}
	for tries := 0; tries < greenCourtesy && l.starving() == slot; tries++ {
		greenNap(tries)
	}
	l.endStarving(slot) // its hub is busy
}

// Released wakes the first greenlet in each hub's line for l.
func (l *GreenLock) Released() {
	if atomic.Load(&l.interest)&greenInLine != 0 {
		l.wake()
	}
}

func (l *GreenLock) wake() {
	var woken gQueue
	b := l.bucket()
	lock(&b.lock)
	for line := b.lines; line != nil; line = line.next {
		if line.lock != l {
			continue
		}
		if atomic.Xadd(&line.releases, 1); line.woken == 0 && !line.parked.empty() {
			line.woken.set(line.parked.pop())
			woken.pushBack(line.woken.ptr())
		}
	}
	unlock(&b.lock)
	for !woken.empty() {
		goready(woken.pop(), 3)
	}
}

func (l *GreenLock) join() *greenLine {
	b, hub := l.bucket(), getg().green.hub
	lock(&b.lock)
	line := b.lines
	for line != nil && (line.lock != l || line.hub != hub) {
		line = line.next
	}
	if line == nil {
		line = &greenLine{lock: l, hub: hub, next: b.lines}
		b.lines = line
	}
	line.members++
	atomic.Or(&l.interest, greenInLine)
	unlock(&b.lock)
	return line
}

func (line *greenLine) leave() {
	b, others := line.lock.bucket(), false
	lock(&b.lock)
	if line.members--; line.members == 0 {
		for link := &b.lines; *link != nil; {
			if *link == line {
				*link = line.next
			} else {
				others = others || (*link).lock == line.lock
				link = &(*link).next
			}
		}
		if !others {
			atomic.And(&line.lock.interest, ^uint32(greenInLine))
		}
	}
	unlock(&b.lock)
}

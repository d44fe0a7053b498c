package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

// greenLine is the greenlets of one hub that want one lock. Its bucket's lock guards it.
type greenLine struct {
	lock     *GreenLock
	hub      *greenHub
	next     *greenLine
	members  int
	parked   gQueue
	woken    guintptr // the one that is on its way to try again
	starving guintptr // the one that others should let go first
	releases uint32
}

// greenInterest counts lines, and those of them with a starving member. Every Lock and
// Unlock reads the total, and unless that is zero its own bucket's.
type greenInterest struct{ lines, starving int32 }

var (
	greenTotalInterest   greenInterest
	greenBucketInterests [len(greenBuckets)]greenInterest
)

func (l *GreenLock) count(lines, starving int32) {
	for _, interest := range [...]*greenInterest{l.interest(), &greenTotalInterest} {
		atomic.Xaddint32(&interest.lines, lines)
		atomic.Xaddint32(&interest.starving, starving)
	}
}

func (l *GreenLock) bucket() *greenBucket { return &greenBuckets[greenHash(unsafe.Pointer(l))] }
func (l *GreenLock) interest() *greenInterest {
	return &greenBucketInterests[greenHash(unsafe.Pointer(l))]
}

func (l *GreenLock) join() *greenLine {
	b, m := l.bucket(), getg().green
	lock(&b.lock)
	line := b.lines
	for line != nil && (line.lock != l || line.hub != m.hub) {
		line = line.next
	}
	if line == nil {
		line = &greenLine{lock: l, hub: m.hub, next: b.lines}
		b.lines = line
		l.count(1, 0)
	}
	line.members++
	unlock(&b.lock)
	m.line = line
	return line
}

func (line *greenLine) leave(gp *g) {
	line.endStarving(gp)
	b := line.lock.bucket()
	lock(&b.lock)
	if line.members--; line.members == 0 {
		link := &b.lines
		for *link != line {
			link = &(*link).next
		}
		*link = line.next
		line.lock.count(-1, 0)
	}
	unlock(&b.lock)
	gp.green.line = nil
}

// park waits for a release of the lock, unless there has been one since it had had so
// many. One who has lost a turn goes to the front.
func (line *greenLine) park(releases uint32, lost bool) (parked bool) {
	b := line.lock.bucket()
	lock(&b.lock)
	if parked = line.releases == releases; parked {
		if lost {
			line.parked.push(getg())
		} else {
			line.parked.pushBack(getg())
		}
		goparkunlock(&b.lock, waitReasonSyncMutexLock, traceBlockSync, 4)
		lock(&b.lock)
		line.woken = 0
	}
	unlock(&b.lock)
	return parked
}

// Released wakes the first greenlet in each hub's line for l.
func (l *GreenLock) Released() {
	if atomic.Loadint32(&greenTotalInterest.lines) != 0 {
		l.wake()
	}
}

func (l *GreenLock) wake() {
	if atomic.Loadint32(&l.interest().lines) == 0 {
		return
	}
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

// starve asks those who take the lock to let the caller go first, unless another member has asked.
func (line *greenLine) starve() {
	if line.starving.cas(0, guintptr(unsafe.Pointer(getg()))) {
		line.lock.count(0, 1)
	}
}

func (line *greenLine) endStarving(gp *g) {
	if gp != nil && line.starving.cas(guintptr(unsafe.Pointer(gp)), 0) {
		line.lock.count(0, -1)
	}
}

// Starving reports whether a greenlet is, for l.
func (l *GreenLock) Starving() bool { return l.interest().starving > 0 && l.starvingLine() != nil }

func (l *GreenLock) starvingLine() *greenLine {
	b := l.bucket()
	lock(&b.lock)
	line := b.lines
	for line != nil && (line.lock != l || line.starving == 0) {
		line = line.next
	}
	unlock(&b.lock)
	return line
}

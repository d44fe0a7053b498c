package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

// greenLine is the greenlets of one hub that want one lock. The lock's bucket guards it.
type greenLine struct {
	record   *greenRecord
	hub      *greenHub
	next     *greenLine
	members  int
	parked   gQueue
	woken    guintptr // the one that is on its way to try again
	starving guintptr // the one that others should let go first
	releases uint32   // of the lock, since the line began
}

// join puts the caller in its hub's line for the lock.
func (w *GreenWait) join() *greenLine {
	m := getg().green
	r := w.Lock.lockRecord()
	if r.lines == nil && w.Flags != nil {
		r.flags = uintptr(unsafe.Pointer(w.Flags))
		atomic.Or((*uint32)(unsafe.Pointer(r.flags)), GreenAwaited)
	}
	line := r.lines
	for line != nil && line.hub != m.hub {
		line = line.next
	}
	if line == nil {
		line = &greenLine{record: r, hub: m.hub, next: r.lines}
		r.lines = line
	}
	line.members++
	r.waiting.add(1)
	r.unlock()
	m.line = line
	return line
}

func (line *greenLine) leave(gp *g) {
	line.starving.cas(guintptr(unsafe.Pointer(gp)), 0)
	r := line.record.id.lockRecord()
	r.waiting.add(-1)
	line.members--
	if line.members == 0 {
		link := &r.lines
		for *link != line {
			link = &(*link).next
		}
		*link = line.next
	}
	if r.lines == nil && r.flags != 0 {
		atomic.And((*uint32)(unsafe.Pointer(r.flags)), ^uint32(GreenAwaited))
		r.flags = 0
	}
	r.unlock()
	gp.green.line = nil
}

// park waits for the next release of the lock, and reports whether it had to. It need not
// if line.releases is no longer what the caller saw.
func (line *greenLine) park(w *GreenWait, releasesSeen uint32, atFront bool) (parked bool) {
	gp := getg()
	b := w.Lock.bucket()
	lock(&b.lock)
	if line.releases != releasesSeen {
		unlock(&b.lock)
		return false
	}
	if atFront {
		line.parked.push(gp)
	} else {
		line.parked.pushBack(gp)
	}
	gp.greenLocks.beginAway()
	goparkunlock(&b.lock, waitReason(w.Reason), traceBlockSync, 3+w.Skip)
	gp.greenLocks.endAway()

	lock(&b.lock)
	line.woken = 0
	unlock(&b.lock)
	return true
}

// Wake follows a release of the lock, and wakes the first greenlet in each hub's line.
func (id GreenLockID) Wake() { id.lockRecord().wakeAndUnlock() }

// Released is Wake for a lock that the mutex profile covers. skip is as in GreenWait.
func (id GreenLockID) Released(skip int) {
	r := id.lockRecord()
	waited := r.waiting.take()
	r.wakeAndUnlock()
	if waited > 0 {
		mutexevent(waited, 2+skip)
	}
}

func (r *greenRecord) wakeAndUnlock() {
	var woken gQueue
	for line := r.lines; line != nil; line = line.next {
		atomic.Xadd(&line.releases, 1)
		if line.woken == 0 && !line.parked.empty() {
			line.woken.set(line.parked.pop())
			woken.pushBack(line.woken.ptr())
		}
	}
	r.unlock()
	for !woken.empty() {
		goready(woken.pop(), 3)
	}
}

// greenWaitTime adds up, for the mutex profile, how long greenlets wait for one lock.
type greenWaitTime struct {
	waiters int64
	total   int64 // in CPU ticks, up to since
	since   int64 // zero while the profile is off
}

func (t *greenWaitTime) add(waiters int64) {
	now := int64(0)
	if atomic.Load64(&mutexprofilerate) > 0 {
		now = cputicks()
	}
	if now != 0 && t.since != 0 {
		t.total += t.waiters * (now - t.since)
	}
	t.since = now
	t.waiters += waiters
}

// take returns the time that has not been put down to a release yet.
func (t *greenWaitTime) take() int64 {
	t.add(0)
	total := t.total
	t.total = 0
	return total
}

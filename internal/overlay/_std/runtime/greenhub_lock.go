package runtime

import "internal/runtime/atomic"

// A greenlet stays out of a lock's own queue, where a wake-up or a hand-off would
// be wasted on it while its hub is busy. It keeps the baton while the holder runs,
// and otherwise parks in its hub's line for that lock.

const (
	greenSpins     = 4  // tries before the first nap
	greenShortNaps = 24 // tries before naps last a millisecond, and before a waiter joins the line
	greenCourtesy  = 70 // tries for which a free lock is left to a starving greenlet: about 50 ms

	// A greenlet waits this long for one running holder, which may be spinning on the hub.
	greenPatience = 1_000_000_000
	// No nap counts for more, or a suspended process would lose its patience.
	greenLongestNap = 20_000_000
)

// Contend calls try, for a greenlet, until that succeeds. If it does so without
// making the caller l's one holder, the caller must call Released.
func (l *GreenLock) Contend(try func() bool) {
	for tries := 0; tries < greenShortNaps && l.holderState(0) != greenParked; tries++ {
		if try() {
			return
		}
		greenNap(tries)
	}
	line := l.join()
	for lost := false; ; {
		releases := atomic.Load(&line.releases)
		if l.Outwait(try) {
			break
		}
		if lost {
			line.starve()
		}
		lost = line.park(releases, lost) || lost
	}
	line.leave(getg())
}

// Outwait calls try, keeping the baton, until that succeeds or the holder has parked.
func (l *GreenLock) Outwait(try func() bool) bool {
	holder, patience := l.holder, int64(greenPatience)
	for tries := 0; !try(); tries++ {
		switch state, now := l.holderState(0), atomic.Loadint32(&l.holder); {
		case state == greenParked:
			return false
		case state == greenUnaided || now != holder:
			holder, patience = now, greenPatience
		case patience <= 0:
			if holder > 0 {
				atomic.Casint32(&l.holder, holder, -1) // so that no one else waits as long
			}
			return false
		}
		if line := getg().green.line; line != nil {
			line.starve()
		}
		start := nanotime()
		greenNap(tries)
		patience -= min(nanotime()-start, greenLongestNap)
	}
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

// GiveWay is for a caller that has just released l, and lets the starving greenlet take it.
func (l *GreenLock) GiveWay() {
	line := l.starvingLine()
	if line == nil {
		return
	}
	if line.hub.held() {
		greenYield()
		return
	}
	starving := line.starving
	for tries := 0; tries < greenCourtesy && line.starving == starving; tries++ {
		greenNap(tries)
	}
	line.endStarving(starving.ptr()) // its hub is busy
}

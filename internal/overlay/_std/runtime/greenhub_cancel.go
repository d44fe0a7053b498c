package runtime

import "unsafe"

// A greenlet publishes what it polls and then reads cancelled; a canceller sets
// cancelled and then reads what it polls. One of them sees the other. A stale
// read wakes the wrong goroutine at worst, which polls again: a pollDesc is
// never freed.

// GreenPolling says what the calling greenlet is about to wait for, or with a
// zero desc that it has finished.
func GreenPolling(desc uintptr, mode int) {
	if mode == 'w' {
		desc |= 1
	}
	getg().green.polling.Store(desc)
}

// greenInterrupted reports whether the caller's wait for I/O must fail.
func greenInterrupted() bool {
	m := getg().green
	return m != nil && m.polling.Load() != 0 && m.cancelled.Load()
}

func (m *greenMark) interrupt() {
	polling := m.polling.Load()
	if polling == 0 {
		return
	}
	mode, delta := int32('r'), int32(0)
	if polling&1 != 0 {
		mode = 'w'
	}
	if gp := netpollunblock((*pollDesc)(unsafe.Pointer(polling&^1)), mode, false, &delta); gp != nil {
		netpollgoready(gp, 0)
	}
	netpollAdjustWaiters(delta)
}

// GreenCheckIO returns the kill or timeout that fails the calling greenlet's
// I/O, if any. At the beginning of a call it may also yield, for fairness.
func GreenCheckIO(begin bool) error { return getg().green.hub.checkIO(begin) }

// GreenContext returns the context.Context that the calling greenlet's kill or
// timeout ends.
func GreenContext() any { return getg().green.hub.context() }

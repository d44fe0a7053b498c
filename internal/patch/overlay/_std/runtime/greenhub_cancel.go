package runtime

import "unsafe"

// A greenlet publishes what it polls and then reads cancelled; a canceller sets
// cancelled and then reads what it polls. One of them sees the other. A stale
// read wakes the wrong goroutine at worst, which polls again: a pollDesc is
// never freed.

// GreenPolling says what the calling greenlet is about to wait for, or with a
// zero desc that it has finished. watched says that its hub polls for it.
func GreenPolling(desc uintptr, mode int, watched bool) {
	if mode == 'w' {
		desc |= 1
	}
	m := getg().green
	m.watched = watched
	m.polling.Store(desc)
}

// GreenCancelled reports whether the calling greenlet is.
func GreenCancelled() bool { return getg().green.hub.host.Cancelled() }

// greenInterrupted reports whether the caller's wait for I/O must fail.
func greenInterrupted() bool {
	m := getg().green
	return m != nil && m.polling.Load() != 0 && m.cancelled.Load() && !m.exempt
}

// polled returns what GreenPolling was told.
func (m *greenMark) polled() (pd *pollDesc, mode int32) {
	polling := m.polling.Load()
	mode = 'r'
	if polling&1 != 0 {
		mode = 'w'
	}
	return (*pollDesc)(unsafe.Pointer(polling &^ 1)), mode
}

func (m *greenMark) interrupt() {
	if pd, mode := m.polled(); pd != nil {
		pd.greenUnblock(mode, false)
	}
}

// GreenCall is a call in progress. If it has failed, End returns the kill or timeout to
// put that down to, if any.
type GreenCall = interface{ End(failed bool) error }

// GreenBeginCall starts a call that the calling greenlet makes at a frame. abort is called
// once the greenlet is cancelled and the call is not exempt.
func GreenBeginCall(at GreenFrame, abort func(cause error)) GreenCall {
	return getg().green.hub.host.BeginCall(at, abort)
}

// GreenWaitExempt calls wait, which polls, out of reach of the calling greenlet's cancellation
// for as long as it is exempt. reading is the connection that it reads, or nil.
// The result is the cancellation, if that interrupted it.
func GreenWaitExempt(reading *GreenTurns, wait func() (interrupted bool)) error {
	return getg().green.hub.host.WaitExempt(unsafe.Pointer(reading), wait)
}

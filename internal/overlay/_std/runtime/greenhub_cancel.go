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
func GreenCancelled() bool { return getg().green.cancelled.Load() }

// greenInterrupted reports whether the caller's wait for I/O must fail.
func greenInterrupted() bool {
	m := getg().green
	return m != nil && m.polling.Load() != 0 && m.cancelled.Load()
}

// polled returns what GreenPolling was told.
func (m *greenMark) polled() (pd *pollDesc, mode int32) {
	polling := m.polling.Load()
	if mode = 'r'; polling&1 != 0 {
		mode = 'w'
	}
	return (*pollDesc)(unsafe.Pointer(polling &^ 1)), mode
}

func (m *greenMark) interrupt() {
	if pd, mode := m.polled(); pd != nil {
		pd.greenUnblock(mode, false)
	}
}

// GreenCheckIO returns the kill or timeout that fails the calling greenlet's
// I/O, if any. At the beginning of a call other than a write it may also yield, for fairness.
func GreenCheckIO(begin bool) error { return getg().green.hub.host.CheckIO(begin) }

// greenLateWrites is how many writes a cancelled greenlet may make without waiting.
const greenLateWrites = 100

// GreenBeginWrite is GreenCheckIO for the beginning of a write. A library may share
// the socket among callers, and take one failed write for the end of it.
func GreenBeginWrite() error {
	m := getg().green
	err := m.hub.host.CheckIO(false)
	if err != nil && m.lateWrites < greenLateWrites {
		m.lateWrites++
		m.hub.host.Retract()
		return nil
	}
	return err
}

// GreenEndWrite follows a write, and yields if that is the last of a long run.
func GreenEndWrite() { getg().green.hub.host.EndWrite() }

// GreenContext returns the context.Context that the calling greenlet's kill or
// timeout ends.
func GreenContext() any { return getg().green.hub.host.Context() }

package runtime

import "unsafe"

// In a strict hub the race detector judges a program by its own synchronisation, and not by the baton.
//
//   - Every greenlet still releases to the hub as it passes the baton on, and the loop acquires that.
//   - Any other acquires it only as it enters the library, or comes back to it from Switch.
//   - The runtime's own calls into the library are muted, so they order nothing and race with nothing.

func (h *greenHub) isStrict() bool { return raceenabled && h.strict }

// GreenStrict reports whether the caller is in a strict hub.
func GreenStrict() bool {
	m := getg().green
	return m != nil && m.hub.isStrict()
}

// greenEnterLibrary orders the caller, unless it is muted, after all who have used its hub's state.
func greenEnterLibrary() {
	if raceenabled && GreenStrict() {
		raceacquire(unsafe.Pointer(getg().green.hub))
	}
}

// noteGoStatement is told that the caller has just made m. A muted parent has passed no order on.
func (m *greenMark) noteGoStatement() { m.parentOnly = m.hub.isStrict() && getg().raceignore == 0 }

// followsParentOnly reports whether m is to start with no order but its go statement's.
func (m *greenMark) followsParentOnly() bool { return m.parentOnly }

// GreenMuted calls fn. In a strict hub the detector sees nothing of it.
func GreenMuted(fn func()) {
	if GreenStrict() {
		defer greenMute().end()
	}
	fn()
}

func (greenAPI) Muted(fn func()) { GreenMuted(fn) }

package server

import (
	"slices"
	"time"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/native"
)

// A monitor guards state that greenlets and plain goroutines share, and lets either wait for it to
// change. It suits state with few waiters, since every change wakes them all.
type monitor struct {
	mu      native.Mutex
	waiters []core.Waiter
}

// await parks until ready holds, or the caller is cancelled. The caller holds mu, which is let go
// while it is parked. Anyone may end the wait, so it never counts as a deadlock.
func (m *monitor) await(reason string, ready func() bool) error {
	for !ready() {
		w := core.Current().NewWaiter()
		m.waiters = append(m.waiters, w)
		m.mu.Unlock()
		err := w.Park(reason, core.Outside, time.Time{})
		m.mu.Lock()
		if err != nil {
			m.waiters = slices.DeleteFunc(m.waiters, func(other core.Waiter) bool { return other == w })
			return err
		}
	}
	return nil
}

// changed makes the waiters look again. The caller holds mu.
func (m *monitor) changed() {
	for _, w := range m.waiters {
		w.Wake()
	}
	clear(m.waiters)
	m.waiters = m.waiters[:0]
}

// update changes the state. The caller of this and of the three below does not hold mu.
func (m *monitor) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	m.changed()
}

// wait parks until ready holds, or the caller is cancelled.
func (m *monitor) wait(reason string, ready func() bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.await(reason, ready)
}

// waitShielded parks until ready holds, whatever cancellation comes.
func (m *monitor) waitShielded(reason string, ready func() bool) {
	_ = core.Shield(func() error { return m.wait(reason, ready) }) // cannot fail behind a shield
}

// waitShieldedFor is waitShielded for at most d, and reports whether ready came to hold.
func (m *monitor) waitShieldedFor(d time.Duration, reason string, ready func() bool) bool {
	_, err := core.Timeout(d, true, func() error { return m.wait(reason, ready) })
	return err == nil
}

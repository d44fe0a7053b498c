package portable

import (
	"net"
	"os"
	"time"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/list"
	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/transport"
)

// A monitor is where callers wait for goroutines. Its lock guards all of a socket's state. Holding
// it also keeps the calls into package net from switching in a patched build.
type monitor struct {
	mu        native.Mutex
	closed    bool
	deadlines [2]time.Time
	lines     [2]line // only the first of each may make progress
	onlookers line    // wait for a hang-up, beside the readers
}

type line struct{ list.List[core.Waiter] }

func (l *line) wakeFirst() {
	if first := l.Front(); first != nil {
		first.Value.Wake()
	}
}

func (l *line) wakeAll() {
	for w := range l.All() {
		w.Wake()
	}
}

// await joins l, and calls step under the lock after each wake-up until that reports that it is
// done. It is told whether the caller is first in l.
func (m *monitor) await(l *line, dir transport.Direction, reason string, step func(first bool) (done bool)) error {
	t := core.Current()
	cancelled := t.BeginIO()
	m.mu.Lock()
	defer m.mu.Unlock()
	place := new(list.Node[core.Waiter])
	l.PushBack(place)
	defer func() {
		l.Remove(place)
		l.wakeFirst()
	}()
	for {
		deadline := m.deadlines[dir]
		switch {
		case m.closed:
			if cancelled != nil {
				t.Retract() // the caller does not hear of it, and a write may yet succeed
			}
			return net.ErrClosed
		case cancelled != nil:
			return cancelled
		case !deadline.IsZero() && !t.Now().Before(deadline):
			return os.ErrDeadlineExceeded
		case step(l.Front() == place):
			return nil
		}
		waiter := t.NewWaiter()
		place.Value = waiter
		m.mu.Unlock()
		cancelled = waiter.Park(reason, core.Work, deadline)
		m.mu.Lock()
		if cancelled == os.ErrDeadlineExceeded { //nolint:errorlint // a cancellation's cause may wrap it
			cancelled = nil // the deadline may have moved
		}
	}
}

// inTurn is await for a call that has dir to itself, first come first served.
func (m *monitor) inTurn(dir transport.Direction, reason string, step func() (done bool)) error {
	return m.await(&m.lines[dir], dir, reason, func(first bool) bool { return first && step() })
}

// ifOpen runs call, which must not wait, under the lock.
func (m *monitor) ifOpen(call func() error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return net.ErrClosed
	}
	return bare(call())
}

func (m *monitor) SetDeadline(dir transport.Direction, t time.Time) error {
	return m.ifOpen(func() error {
		m.deadlines[dir] = t
		m.wakeAll(dir)
		return nil
	})
}

func (m *monitor) wakeAll(dir transport.Direction) {
	m.lines[dir].wakeAll()
	if dir == transport.Read {
		m.onlookers.wakeAll()
	}
}

// bare strips package net's description from err, since netshim adds its own.
func bare(err error) error {
	if op, ok := err.(*net.OpError); ok { //nolint:errorlint // only the outermost is package net's
		return op.Err
	}
	return err
}

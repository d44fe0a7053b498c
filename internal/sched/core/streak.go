package core

// ioCallsPerSwitch keeps an always-ready socket from starving the hub.
const ioCallsPerSwitch = 64

// A Streak counts calls made with no switch in between. Its low bits hold the count, and the
// rest hold the hub's number of switches. So a switch ends a streak without having to write to it.
type Streak uint64

const (
	streakBits    = 16
	longestStreak = 1<<streakBits - 1
)

// Extend returns s with one more call, made by the greenlet that h is running.
func (s Streak) Extend(h *Hub) Streak {
	empty := Streak(h.switches << streakBits)
	if s&^longestStreak != empty {
		return empty + 1
	}
	return min(s+1, empty+longestStreak)
}

// Len returns the number of calls.
func (s Streak) Len() int { return int(s & longestStreak) }

// ioStreaks counts the socket calls of the running greenlet.
type ioStreaks struct {
	calls  Streak
	writes Streak // since the latest call of another kind
}

// BeginIO starts a socket call other than a write. It is PaceIO, and returns t's cancellation.
func (t *Task) BeginIO() error {
	t.PaceIO()
	return t.Checkpoint()
}

// PaceIO counts a socket call other than a write, and gives way if t is a greenlet
// that has made many since it last switched.
func (t *Task) PaceIO() {
	if !t.IsGreenlet() {
		return
	}
	t.CountIO()
	io := &t.hub.io
	io.writes = 0
	if io.calls.Len() > ioCallsPerSwitch {
		t.GiveWay()
	}
}

// CountIO counts a socket call that does not give way, so that the next BeginIO may.
// t is a greenlet.
func (t *Task) CountIO() { t.hub.io.calls = t.hub.io.calls.Extend(t.hub) }

// EndWrite follows a write to a socket. A writer may hold a native lock or share its
// buffer, so it gives way only in a run of writes alone, and once the data has gone.
func (t *Task) EndWrite() {
	if !t.IsGreenlet() {
		return
	}
	t.CountIO()
	io := &t.hub.io
	io.writes = io.writes.Extend(t.hub)
	if io.writes.Len() > ioCallsPerSwitch {
		t.GiveWay()
	}
}

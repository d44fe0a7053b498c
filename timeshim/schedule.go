package timeshim

import (
	"errors"
	"os"
	"time"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/list"
	"github.com/greenhub/greenhub/internal/native"
)

// ErrStopped is returned by a Wait on a timer or ticker with nothing more to
// deliver, where a receive from package time's would block for ever.
var ErrStopped = errors.New("timeshim: the timer is stopped or has already delivered; Reset it before waiting")

// schedule is the times that a Timer or Ticker will deliver. Nothing runs in
// the background: the first waiter in line parks until the next time.
type schedule struct {
	clock *core.Hub // where it was made; nil for the real clock

	mu      native.Mutex
	next    time.Time     // zero if stopped
	period  time.Duration // zero for a Timer
	waiters list.List[core.Waiter]
}

// set schedules the next delivery, and reports whether one was pending.
func (s *schedule) set(next time.Time, period time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	pending := !s.next.IsZero()
	s.next, s.period = next, period
	for w := range s.waiters.All() {
		if w.Wake(); !next.IsZero() {
			break // only the first watches the clock
		}
	}
	return pending
}

// wait parks until a time is due, and the caller is first in line for it. A
// ticker gives none to a cancelled caller.
func (s *schedule) wait(reason string, ticker bool) (time.Time, error) {
	t := core.Current()
	place := s.join()
	defer s.leave(place)
	for switched := false; ; switched = true {
		if ticker {
			if err := t.Checkpoint(); err != nil {
				return time.Time{}, err
			}
		}
		s.mu.Lock()
		due, now, first := s.next, s.clock.Now(), s.waiters.Front() == place
		switch over := due.IsZero() || first && !now.Before(due); {
		case over && !switched:
			// A loop that is never early must not freeze the hub. Yielding before
			// the delivery lets a Stop or Reset meanwhile count.
			s.mu.Unlock()
			t.GiveWay()
			continue
		case due.IsZero():
			s.mu.Unlock()
			return due, ErrStopped
		case over:
			due = s.deliver(now)
			s.mu.Unlock()
			return due, nil
		}
		w := t.NewWaiter()
		place.Value = w
		s.mu.Unlock()

		var err error
		switch {
		case !first:
			err = w.Park(reason, core.Outside, time.Time{}) // no deadlock: the one ahead may be outside this hub
		case t.Hub() == s.clock:
			err = w.Park(reason, core.Inside, due)
		default:
			err = w.Park(reason, core.Inside, t.Now().Add(due.Sub(now)))
		}
		if err != nil && err != os.ErrDeadlineExceeded { //nolint:errorlint // a kill's cause may wrap it
			return time.Time{}, err
		}
	}
}

func (s *schedule) join() *list.Node[core.Waiter] {
	place := new(list.Node[core.Waiter])
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiters.PushBack(place)
	return place
}

// leave gives up a place in line, and has the next waiter watch the clock.
func (s *schedule) leave(place *list.Node[core.Waiter]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	first := s.waiters.Front() == place
	s.waiters.Remove(place)
	if next := s.waiters.Front(); first && next != nil {
		next.Value.Wake()
	}
}

// deliver takes the latest time that is due. Ticks stay on their original grid,
// so lateness never adds up.
func (s *schedule) deliver(now time.Time) time.Time {
	due := s.next
	if s.period == 0 {
		s.next = time.Time{}
		return due
	}
	due = due.Add(now.Sub(due).Truncate(s.period))
	s.next = due.Add(s.period)
	return due
}

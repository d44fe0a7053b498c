package timeshim

import (
	"errors"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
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
	waiters wait.Queue[struct{}]
}

// set schedules the next delivery, and reports whether one was pending.
func (s *schedule) set(next time.Time, period time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	pending := !s.next.IsZero()
	s.next = next
	s.period = period
	s.waiters.WakeFirst() // each waiter wakes the next as it leaves
	return pending
}

// wait parks until a time is due, and the caller is first in line for it. A
// ticker gives none to a cancelled caller.
func (s *schedule) wait(reason string, ticker bool) (time.Time, error) {
	t := core.Current()
	s.mu.Lock()
	defer s.mu.Unlock()
	place := s.waiters.Join(core.Waiter{}, struct{}{})
	defer func() {
		first := s.waiters.Front() == place
		s.waiters.Leave(place)
		if first {
			s.waiters.WakeFirst() // the next in line must now watch the clock
		}
	}()
	for switched := false; ; switched = true {
		if ticker {
			s.mu.Unlock()
			err := t.Checkpoint()
			s.mu.Lock()
			if err != nil {
				return time.Time{}, err
			}
		}
		due := s.next
		now := s.clock.Now()
		first := s.waiters.Front() == place
		var err error
		stopped := due.IsZero()
		deliverable := first && !now.Before(due)
		switch {
		case (stopped || deliverable) && !switched:
			// A loop that is never early must not freeze the hub. Yielding before
			// the delivery lets a Stop or Reset meanwhile count.
			s.mu.Unlock()
			t.GiveWay()
			s.mu.Lock()
		case stopped:
			return due, ErrStopped
		case deliverable:
			return s.deliver(now), nil
		case !first: // this is never a deadlock, since the waiter ahead may be outside this hub
			err = place.Park(&s.mu, reason, core.Outside, time.Time{})
		case t.Hub() == s.clock:
			err = place.Park(&s.mu, reason, core.Inside|core.Pause, due)
		default:
			err = place.Park(&s.mu, reason, core.Inside|core.Pause, t.Now().Add(due.Sub(now)))
		}
		if err != nil {
			return time.Time{}, err
		}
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

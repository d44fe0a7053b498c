package timeshim

import (
	"errors"
	"os"
	"time"

	"github.com/greenhub/greenhub/internal/list"
	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/sched"
)

// ErrStopped is returned by a Wait on a timer or ticker with nothing more to
// deliver, where a receive from package time's would block for ever.
var ErrStopped = errors.New("timeshim: the timer is stopped or has already delivered; Reset it before waiting")

// schedule is the times that a Timer or Ticker will deliver. Nothing runs in
// the background: each waiter parks until the next time by itself.
type schedule struct {
	clock *sched.Hub // where it was made; nil for the real clock

	mu      native.Mutex
	next    time.Time     // zero if stopped
	period  time.Duration // zero for a Timer
	waiters list.List[sched.Waiter]
}

// set schedules the next delivery, and reports whether one was pending.
func (s *schedule) set(next time.Time, period time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	pending := !s.next.IsZero()
	s.next, s.period = next, period
	for w := range s.waiters.All() {
		w.Wake()
	}
	return pending
}

func (s *schedule) wait(reason string) (time.Time, error) {
	t := sched.Current()
	var node list.Node[sched.Waiter]
	for {
		s.mu.Lock()
		due, now := s.next, s.clock.Now()
		if due.IsZero() {
			s.mu.Unlock()
			return due, ErrStopped
		}
		if !now.Before(due) {
			due = s.deliver(now)
			s.mu.Unlock()
			if node.Value == (sched.Waiter{}) {
				t.Pace() // a loop slower than its ticker would never switch
			}
			return due, nil
		}
		node.Value = t.NewWaiter()
		s.waiters.PushBack(&node)
		s.mu.Unlock()

		if t.Hub() != s.clock {
			due = t.Now().Add(due.Sub(now))
		}
		err := node.Value.ParkUntil(reason, due)
		s.mu.Lock()
		s.waiters.Remove(&node)
		s.mu.Unlock()
		if err != nil && err != os.ErrDeadlineExceeded { //nolint:errorlint // a kill's cause may wrap it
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

package network

import (
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
)

// busyHost is a host on which only one greenlet may run for now.
type busyHost struct {
	occupant *core.Task
	waiting  []*core.Task // the host's other greenlets that are ready
}

// Occupy lets d pass for the calling greenlet. Meanwhile other hosts run, and the caller's
// may crash, but it runs nothing else, just as a call on a file never switches a real hub.
func (s *Schedule) Occupy(reason string, d time.Duration) {
	t := s.hub.Running()
	if !t.IsGreenlet() {
		return
	}
	host := &busyHost{occupant: t}
	w := t.NewWaiter()
	s.busy[t.Site()] = host
	s.hub.NewTimer(t.Site(), func() { w.Wake() }).Reset(d)
	_ = w.Park(reason, core.Work|core.Shielded, time.Time{})
	delete(s.busy, t.Site())
	for _, other := range host.waiting {
		s.hub.Push(core.Job{Task: other})
	}
}

// Busy reports whether t must wait for another greenlet's Occupy.
func (s *Schedule) Busy(t *core.Task) bool {
	host := s.busy[t.Site()]
	return host != nil && host.occupant != t
}

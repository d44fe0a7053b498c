package network

import (
	"maps"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
)

// busyHost is a host on which only one greenlet may run for now, besides goroutines.
type busyHost struct {
	occupant *core.Task
	waiting  []*core.Task // the host's other greenlets that are ready
}

// Occupy lets d pass for the caller, whose host may crash meanwhile. A greenlet holds up its host's other
// greenlets, since a call on a file never switches a hub. Goroutines neither hold up nor are held up,
// like threads, and in a run with pre-emption so is every greenlet.
func (s *Schedule) Occupy(reason string, d time.Duration) {
	t := s.hub.Running()
	if !t.IsGreenlet() {
		return
	}
	s.stopIfOverstaying(t, d)
	site := t.Site()
	var host *busyHost
	if !t.Adopted() && s.Chooser == nil {
		host = &busyHost{occupant: t}
		maps.DeleteFunc(s.busy, func(site *core.Site, _ *busyHost) bool { return site.IsDown() })
		s.busy[site] = host
	}
	w := t.NewWaiter()
	s.hub.NewTimer(site, func() { w.Wake() }).Reset(d)
	_ = w.Park(reason, core.Work|core.Shielded, time.Time{})
	if host == nil {
		return
	}
	for _, other := range host.waiting {
		s.hub.Push(core.Job{Task: other})
	}
	delete(s.busy, site)
}

// syncGrace is how long each killed greenlet may spend in syncs once its run is ending.
const syncGrace = time.Second

// stopIfOverstaying ends the caller where it stands once it has spent that, and otherwise charges it d.
// No kill fails a sync, so a loop of them would never end.
func (s *Schedule) stopIfOverstaying(t *core.Task, d time.Duration) {
	if !s.hub.Stopping() || !t.Scopes().Cancelled() {
		return
	}
	if s.lateSyncs[t] > syncGrace {
		s.Halt(t)
		s.StopIfHalted()
	}
	if s.lateSyncs == nil {
		s.lateSyncs = map[*core.Task]time.Duration{}
	}
	s.lateSyncs[t] += d
}

// Busy reports whether t must wait for another greenlet's Occupy.
func (s *Schedule) Busy(t *core.Task) bool {
	host := s.busy[t.Site()]
	return host != nil && host.occupant != t && !t.Adopted()
}

package main

import (
	"crypto/tls"
	"fmt"
	"time"
)

// tick is the least time between two looks of the watchdog. Each look queues
// behind the hub's work, so counting them gives a busy machine more time.
const tick = 250 * time.Millisecond

// Status is what one side has done so far.
type Status struct {
	Open     int   // connections that are past their greeting and have not ended
	Live     int   // those, and the ones that are being set up
	Peak     int   // the most that were open at once
	Ended    int64 // connections that have followed their script to the end
	Verified int64 // bytes
	Faults   [faults]int64

	Failure string  // the first
	Culprit *uint64 // the connection that it was on, if any
}

// A side is one role's hub. Only that hub touches it, so it has no lock.
type side struct {
	Config
	tls       *tls.Config
	wrap      func(socket) socket
	status    Status
	endpoints map[*endpoint]struct{}
	draining  bool
	spells    int // counts the starts and ends of spells without descriptors: odd during one
}

func (s *side) count(f fault) { s.status.Faults[f]++ }

// fail records err, unless it is nil or not the first. e may be nil.
func (s *side) fail(e *endpoint, err error) {
	if err == nil || s.status.Failure != "" {
		return
	}
	s.status.Failure = err.Error()
	if e != nil {
		s.status.Failure += "\n\ton " + e.String()
		if e.script.rounds != nil {
			s.status.Culprit = new(e.id)
		}
	}
}

// watch runs life with a new endpoint, under the watchdog.
func (s *side) watch(life func(*endpoint) error) {
	e := &endpoint{side: s}
	s.endpoints[e] = struct{}{}
	defer delete(s.endpoints, e)
	s.fail(e, life(e))
}

// whileOpen counts a connection as open while fn runs.
func (s *side) whileOpen(fn func() error) error {
	s.status.Open++
	s.status.Peak = max(s.status.Peak, s.status.Open)
	err := fn()
	s.status.Open--
	if err == nil {
		s.status.Ended++
	}
	return err
}

// look is the watchdog. Only a byte that moves counts as progress: a call that
// is interrupted and made again does not. While the first connections are
// opening, those past their greeting stand still by design.
func (s *side) look(opening bool) Status {
	for e := range s.endpoints {
		if opening && e.greeted {
			continue
		}
		e.idle++
		if time.Duration(e.idle)*tick > s.HangLimit {
			s.fail(e, fmt.Errorf("hang: no byte has moved for %v", s.HangLimit))
		}
	}
	s.status.Live = len(s.endpoints)
	return s.status
}

// describe says what this end of a connection is doing now.
func (s *side) describe(id uint64) string {
	for e := range s.endpoints {
		if e.id == id && e.script.rounds != nil {
			return e.String() + kernelQueues(e.conn)
		}
	}
	return fmt.Sprintf("connection %d is not open", id)
}

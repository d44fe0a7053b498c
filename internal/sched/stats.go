package sched

import (
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/native"
)

const (
	// answerPatience is how long Stats waits for a busy hub's count of switches.
	answerPatience = 5 * time.Millisecond
	answerRecheck  = 50 * time.Microsecond
)

// Stats is a hub's counters. Package hub documents it.
type Stats struct {
	Switches                  uint64
	ReadyDelay, MaxReadyDelay time.Duration
	LoopLag, MaxLoopLag       time.Duration
	Greenlets                 int
	Timers                    int
	Descriptors               int
	Offloads                  int
	Stalls                    uint64
	Stalled                   bool
}

// gauges is what a hub and its monitor publish for Stats.
type gauges struct {
	switches            atomic.Uint64 // Hub.switches, at the last sleep or probe
	readyDelay, loopLag gauge
	stalls              atomic.Uint64
	stalledUntil        atomic.Uint64 // the value of probe.answers that ends the last stall

	sampling bool // a ready delay is being measured; owned by the baton's holder
}

// gauge is a duration that the baton's holder samples.
type gauge struct{ last, most atomic.Int64 }

func (g *gauge) record(d time.Duration) {
	if int64(d) > g.most.Load() {
		g.most.Store(int64(d))
	}
	g.last.Store(int64(d))
}

func (g *gauge) read() (last, most time.Duration) {
	return time.Duration(g.last.Load()), time.Duration(g.most.Load())
}

// sampleReadyDelay times a callback through the ready queue. It leaves a hub on
// virtual time alone, whose order must not depend on when a probe came.
func (h *Hub) sampleReadyDelay() {
	switch g := &h.gauges; {
	case g.sampling || h.config.Clock != nil || h.closing.Load():
	case h.ready.Len() == 0:
		g.readyDelay.record(0)
	default:
		g.sampling = true
		queued := h.seenAt
		h.push(job{call: func() {
			g.sampling = false
			g.readyDelay.record(h.elapsed() - queued)
		}})
	}
}

// Stats returns h's counters. Any goroutine may call it.
func (h *Hub) Stats() Stats {
	g := &h.gauges
	if h.held() && !h.hasStopped() {
		g.switches.Store(h.switches)
	} else {
		h.awaitAnswer()
	}
	s := Stats{
		Switches: g.switches.Load(),
		Timers:   h.timers.len(),
		Offloads: int(h.offloads.used.Load()),
		Stalls:   g.stalls.Load(),
		Stalled:  h.stalled(),
	}
	s.ReadyDelay, s.MaxReadyDelay = g.readyDelay.read()
	s.LoopLag, s.MaxLoopLag = g.loopLag.read()
	if r := h.reactor.Load(); r != nil {
		s.Descriptors = r.Len()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	s.Greenlets = h.living
	return s
}

func (h *Hub) stalled() bool { return h.probe.answers.Load() < h.gauges.stalledUntil.Load() }

// awaitAnswer gives a busy hub a moment to publish. Any other has, or cannot.
func (h *Hub) awaitAnswer() {
	native.Hide() // a greenlet of another hub must not switch here
	defer native.Reveal()
	asked, start := h.probe.raise(), time.Now()
	for h.probe.answers.Load() == asked && time.Since(start) < answerPatience {
		if h.inbox.asleep.Load() || h.stalled() || h.hasStopped() {
			return
		}
		time.Sleep(answerRecheck)
	}
}

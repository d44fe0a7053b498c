package inspect

import (
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/world"
)

const (
	// answerTimeout is how long Stats waits for a busy hub's count of switches.
	answerTimeout = 5 * time.Millisecond
	answerRecheck = 50 * time.Microsecond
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
func (in *Inspector) sampleReadyDelay() {
	switch g, h := &in.gauges, in.hub; {
	case g.sampling || h.World().Virtual() || h.Stopping():
	case h.Ready() == 0:
		g.readyDelay.record(0)
	default:
		g.sampling = true
		queued := h.Elapsed()
		h.Push(core.Job{Call: func() {
			g.sampling = false
			g.readyDelay.record(in.hub.Elapsed() - queued)
		}})
	}
}

// Stats returns the hub's counters. Any goroutine may call it.
func (in *Inspector) Stats() Stats {
	g := &in.gauges
	if in.hub.Held() && !in.hub.Stopped() {
		g.switches.Store(in.hub.Switches())
	} else {
		in.awaitAnswer()
	}
	s := Stats{
		Switches:    g.switches.Load(),
		Timers:      in.hub.Timers().Len(),
		Offloads:    world.Of(in.hub).Offloads(),
		Descriptors: world.Of(in.hub).Descriptors(),
		Greenlets:   in.hub.Living(),
		Stalls:      g.stalls.Load(),
		Stalled:     in.stalled(),
	}
	s.ReadyDelay, s.MaxReadyDelay = g.readyDelay.read()
	s.LoopLag, s.MaxLoopLag = g.loopLag.read()
	return s
}

func (in *Inspector) stalled() bool { return in.probe.answers.Load() < in.gauges.stalledUntil.Load() }

// awaitAnswer gives a busy hub a moment to publish. Any other has, or cannot.
func (in *Inspector) awaitAnswer() {
	native.Hide() // a greenlet of another hub must not switch here
	defer native.Reveal()
	asked, start := in.probe.raise(), time.Now()
	for in.probe.answers.Load() == asked && time.Since(start) < answerTimeout {
		if in.hub.Asleep() || in.stalled() || in.hub.Stopped() {
			return
		}
		time.Sleep(answerRecheck)
	}
}

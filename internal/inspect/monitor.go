package inspect

import (
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/inspect/oneshot"
	"github.com/greenhub/greenhub/internal/inspect/shortwait"
	"github.com/greenhub/greenhub/internal/inspect/traceback"
)

const (
	// ticksPerStall is how many ticks a probe must go unanswered. The monitor
	// counts ticks, not time, since a suspended process loses only one.
	ticksPerStall = 5

	// Taking stacks is costly, so the next time is at least this many
	// thresholds away, and this many times as far as the last one took.
	quietThresholds = 10
	quietCaptures   = 20

	// hookTimeout is how long the end of Run waits for a stall hook.
	hookTimeout = 100 * time.Millisecond

	// slowAnswer is how long a hub takes to answer if it may be in a short wait.
	slowAnswer = 100 * time.Microsecond
)

// monitor watches a hub for stalls, from a goroutine outside it.
type monitor struct {
	*Inspector
	stop, stopped chan struct{}
	tick          time.Duration
	timer         oneshot.Timer // not running while the monitor is paused

	probing      bool      // the probe has been raised
	asked        uint64    // probe.answers when it was raised
	askedAt      time.Time // when it was raised
	missed       int       // how many ticks have passed since
	suspect      *Stall    // seen at the last tick, and reported if the next agrees
	idle         bool      // at one of those ticks, no goroutine was running
	stackPending bool      // the stall was reported before its stack was affordable

	shortWaits shortwait.Detector[*Stall]

	quietUntil time.Time
	reported   uint64 // gauges.stalls at the last report
	hook       hookCaller
}

func newMonitor(in *Inspector) *monitor {
	m := &monitor{Inspector: in, tick: in.config.StallThreshold / ticksPerStall, stop: make(chan struct{}), stopped: make(chan struct{})}
	m.reported = in.gauges.stalls.Load() // an earlier monitor may have counted some
	m.shortWaits = shortwait.Detector[*Stall]{Tick: m.tick, Affordable: traceback.Affordable, Sample: in.sampleWait, Now: time.Now}
	if in.hub.World().Virtual() { // simulations are many and short
		m.timer = oneshot.Plain()
	} else {
		m.timer = oneshot.Kernel()
	}
	m.timer.Set(m.tick)
	return m
}

// watch monitors the hub until close.
func (m *monitor) watch() {
	defer close(m.stopped)
	for {
		select {
		case <-m.stop:
			return
		case <-m.timer.Rings():
			m.check()
		case <-m.probe.wakeMonitor:
			m.ask()
		}
	}
}

// check is one tick.
func (m *monitor) check() {
	switch {
	case m.hub.Asleep():
		m.pauseWhile(m.hub.Asleep)
	case !m.probing || !m.unanswered():
		m.observe(time.Duration(m.probe.delay.Load()) >= slowAnswer)
		m.ask()
	case m.suspect != nil:
		m.reportSuspect()
		if m.stackPending {
			m.timer.Set(m.tick)
		} else {
			m.pauseWhile(m.unanswered)
		}
	default:
		mayBecomeStall := m.missed > 0 && m.missed < ticksPerStall
		if mayBecomeStall && !m.idle {
			m.idle = traceback.OthersWait()
		}
		m.missed++
		if m.missed >= ticksPerStall {
			m.investigate()
		} else {
			m.observe(true)
		}
		m.timer.Set(m.tick)
	}
}

// observe looks out for loops of short waits. A patched build has none, since its waits switch.
func (m *monitor) observe(slow bool) {
	if native.Patch != nil {
		return
	}
	if stall, age, proved := m.shortWaits.Observe(slow); proved {
		m.gauges.stalls.Add(1)
		stall.Repeated = true
		stall.Duration = age
		m.report(*stall)
	}
}

// ask raises the probe, and starts to count the ticks until the hub answers.
func (m *monitor) ask() {
	m.asked = m.probe.raise()
	m.probing = true
	m.askedAt = time.Now()
	m.missed = 0
	m.suspect = nil
	m.idle = false
	m.stackPending = false
	m.timer.Set(m.tick)
}

func (m *monitor) unanswered() bool { return m.probe.answers.Load() == m.asked }

// pauseWhile leaves the timer stopped, for the hub to wake the monitor instead.
func (m *monitor) pauseWhile(still func() bool) {
	m.probe.monitorPaused.Swap(true) // under QEMU, the Load in still could overtake a Store
	if !still() {
		m.probe.rouseMonitor()
	}
}

// investigate looks for a suspect. Taking stacks makes the system run a thread
// that it was starving, so a holder that only lacked a core has a whole tick to
// clear itself. A stall that outlasts the quiet time is reported then.
func (m *monitor) investigate() {
	start := time.Now()
	affordable := traceback.Affordable(start.Sub(m.askedAt))
	switch {
	case start.Before(m.quietUntil):
		m.count()
		return
	case affordable:
		m.suspect = m.diagnose(m.idle)
	case m.stackPending:
		return
	default:
		m.suspect = m.diagnoseWithoutStack(m.idle)
	}
	m.stackPending = !affordable && m.suspect != nil
	m.quietUntil = time.Now().Add(quietCaptures * time.Since(start))
	if m.suspect == nil {
		m.missed = 0
	}
}

// count adds the present stall to the hub's counters, once.
func (m *monitor) count() {
	m.shortWaits.Reset()
	endsAt := m.asked + 1
	counted := m.gauges.stalledUntil.Swap(endsAt) == endsAt
	if !counted {
		m.gauges.stalls.Add(1)
	}
}

func (m *monitor) reportSuspect() {
	m.count()
	stall := *m.suspect
	stall.Duration = time.Since(m.askedAt)
	m.suspect = nil
	if until := time.Now().Add(quietThresholds * m.config.StallThreshold); until.After(m.quietUntil) {
		m.quietUntil = until
	}
	m.report(stall)
}

func (m *monitor) report(stall Stall) {
	stalls := m.gauges.stalls.Load()
	stall.Suppressed = max(0, int(stalls-m.reported)-1)
	m.reported = stalls
	m.logStall(stall) // first, since the hook may end the process
	if hook := m.config.StallHook; hook != nil {
		m.hook.send(hook, stall, m.LogError)
	}
}

func (m *monitor) close() {
	close(m.stop)
	<-m.stopped
	m.timer.Close()
	m.hook.flush(hookTimeout)
}

// Package explore gives a simulation the freedom of ordinary Go: it switches goroutines that do
// not wait, and lets timers fire while others are ready.
//
// A plain run switches only where a goroutine waits, and then to the one that has been ready
// longest. It has no late timer and no fault. Any other run is told by its steps away from
// that, and follows either a seeded strategy or a [Plan] of such steps. So a failure is shrunk by
// leaving steps out of its plan.
package explore

import (
	"math/rand/v2"
	"time"

	"github.com/greenhub/greenhub/internal/base/ring"
	"github.com/greenhub/greenhub/internal/sched/core"
)

const (
	// window is how many ready jobs are candidates, so that a choice costs no more in a crowd.
	window = 64
	// patience is how many moments a ready goroutine is passed over for. Whoever runs may be spinning for it.
	patience = 10_000
	// longPatience is about a time slice of Go's. Only some runs have it, and only once, since a spinner uses it all.
	longPatience = 500_000
	// At least spinTime passes for every spinMoments, since a spinner may be waiting for a timer.
	spinMoments = 10_000
	spinTime    = time.Millisecond
	// mostLateness is the most time that late timers let pass between two idle moments.
	mostLateness = 10 * time.Millisecond
)

// An Explorer makes the choices of one run. Only the holder of the hub's baton may use it.
//
// A moment is a point at which a goroutine may be switched out, or a wait of one, or its end.
type Explorer struct {
	hub     *core.Hub
	guide   guide
	threads threads
	log     log

	running    *thread
	starter    *thread // of the goroutines that are new: running, or once time has passed, the clock
	candidates []*thread
	moments    int
	patience   int

	// A point at which the running goroutine gives way has decided one of these.
	successor *thread
	delay     time.Duration

	spinEnd   time.Duration // the time that must have come spinMoments after spinStart
	spinStart int
	lateness  time.Duration // since the hub was last idle
}

// New returns the Explorer for a seed, which follows plan instead of a strategy unless that is nil.
// The run may have up to momentLimit moments.
func New(h *core.Hub, seed uint64, random *rand.Rand, plan *Plan, momentLimit int, label Labeller) *Explorer {
	e := &Explorer{hub: h, threads: newThreads(label), running: new(thread), patience: patience}
	e.starter = e.running
	if hasLongSlice(seed) {
		const shareOfLimit = 10
		e.patience = max(patience, min(longPatience, momentLimit/shareOfLimit))
	}
	if plan != nil {
		e.guide = newFollower(*plan)
		e.log.listsOptions = true
	} else {
		e.guide = newStrategist(seed, random)
	}
	return e
}

// Label names t as a story does.
func (e *Explorer) Label(t *core.Task) string {
	if known := e.threads.byTask[t]; known != nil {
		return known.label
	}
	return e.threads.label(t, Site{})
}

// Moments counts the moments so far.
func (e *Explorer) Moments() int { return e.moments }

// Place identifies how far the running goroutine has come. Chance that is drawn from it stays the
// same when steps that concern other goroutines are left out.
func (e *Explorer) Place() uint64 { return uint64(e.running.name)<<32 | uint64(e.running.moment) }

// AtPoint reports whether the running goroutine, which has come to an operation on object, is to
// give way. object is zero if it is not known.
func (e *Explorer) AtPoint(site Site, object uintptr, ready *ring.Queue[core.Job]) (giveWay bool) {
	current := e.running
	current.site = site
	current.object = object
	e.moments++
	current.passPoint()
	e.listCandidates(ready)
	e.threads.meetNewest(ready, current)
	e.delay = e.decideDelay(true)
	if e.delay > 0 {
		return true
	}
	if len(e.candidates) == 0 {
		return false
	}
	chosen := e.decideSuccessor(true)
	if chosen != current {
		e.successor = chosen
	}
	return chosen != current
}

// GaveWay reports whether the choice that is due follows a point, and not a wait.
func (e *Explorer) GaveWay() bool { return e.successor != nil || e.delay > 0 }

// BeginChoice comes before each Choose, and returns how much time must pass first.
func (e *Explorer) BeginChoice() time.Duration {
	if e.successor != nil {
		return 0
	}
	delay := e.delay
	e.delay = 0
	if delay == 0 {
		e.moments++
		e.running.moment++
		delay = e.decideDelay(false)
	}
	if delay > 0 {
		e.starter = &e.threads.clock
	}
	return delay
}

// Choose returns the place in ready, whose first job is a greenlet, of the one to run.
func (e *Explorer) Choose(ready *ring.Queue[core.Job]) int {
	e.listCandidates(ready)
	chosen := e.successor
	e.successor = nil
	if chosen == nil {
		chosen = e.decideSuccessor(false)
	}
	e.threads.forgetIfEnded(e.running)
	e.running = chosen
	e.starter = chosen
	chosen.ready = false
	place := 0
	for ready.At(place).Task != chosen.task {
		place++
	}
	return place
}

// Idle is told that nothing is ready.
func (e *Explorer) Idle() {
	e.lateness = 0
	e.starter = &e.threads.clock
}

// Allows is asked wherever the running goroutine could meet a fault, such as "a short read". drawn
// says whether chance has called for it, which a plan overrules. The result is whether it happens.
func (e *Explorer) Allows(fault string, drawn bool) bool {
	e.running.chances++
	step := Step{Thread: e.running.name, Count: e.running.chances, Action: meetFault}
	if !e.guide.allows(step, drawn) {
		e.log.decline(step)
		return false
	}
	e.log.take(record{Step: step, who: e.running, site: CallersSite(""), fault: fault})
	return true
}

func (e *Explorer) step(action action) Step {
	return Step{Thread: e.running.name, Count: e.running.moment, Action: action}
}

// decideDelay returns how much time passes at this moment, although a goroutine is ready.
func (e *Explorer) decideDelay(atPoint bool) time.Duration {
	due, timed := e.hub.Timers().Earliest()
	if !timed {
		return 0
	}
	now := e.hub.Elapsed()
	if now >= e.spinEnd {
		e.spinEnd = now + spinTime
		e.spinStart = e.moments
	}
	delay := due - now
	if e.moments-e.spinStart > spinMoments {
		return min(delay, e.spinEnd-now)
	}
	step := e.step(fireTimer)
	if delay <= 0 || e.lateness+delay > mostLateness {
		return 0
	}
	if !e.guide.delays(step) {
		e.log.decline(step)
		return 0
	}
	e.lateness += delay
	e.log.take(record{Step: step, who: e.running, site: e.running.site, delay: delay, atPoint: atPoint})
	return delay
}

// listCandidates finds the goroutines at the front of ready, those that have waited longest first.
func (e *Explorer) listCandidates(ready *ring.Queue[core.Job]) {
	e.candidates = e.candidates[:0]
	for i := range min(ready.Len(), window) {
		t := ready.At(i).Task
		if t == nil {
			continue
		}
		candidate := e.threads.of(t, e.starter)
		if !candidate.ready {
			candidate.ready = true
			candidate.readySince = e.moments
		}
		e.candidates = append(e.candidates, candidate)
	}
}

// decideSuccessor returns who runs after this moment. atPoint says that the running goroutine can go on.
func (e *Explorer) decideSuccessor(atPoint bool) *thread {
	oldest := e.candidates[0]
	if e.moments-oldest.readySince > e.patience {
		e.patience = patience
		if atPoint {
			e.log.slices++
		}
		e.guide.starves(e.running)
		return oldest
	}
	usual := oldest
	if atPoint {
		usual = e.running
	} else if len(e.candidates) == 1 {
		return oldest
	}
	step := e.step(switchThread)
	chosen := e.guide.chooses(choice{step, e.running, atPoint, usual, e.candidates})
	if chosen == usual {
		e.log.declineSwitches(step, usual, e.candidates)
		return usual
	}
	step.Target = chosen.name
	r := record{Step: step, who: e.running, site: chosen.site, atPoint: atPoint, usual: usual, chosen: chosen}
	if atPoint {
		r.site = e.running.site
	}
	e.log.take(r)
	return chosen
}

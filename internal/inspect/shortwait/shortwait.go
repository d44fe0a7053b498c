// Package shortwait detects a loop that spends most of its time in waits, each
// too short to be a stall. Cheap signs raise the suspicion, and a few stacks then
// settle it, since a loop that computes or lacks a core can give the same signs.
package shortwait

import "time"

const (
	// window is how many ticks are judged together.
	window = 25

	// The first of these counts of samples to be reached decides.
	waitsToReport = 6
	othersToClear = 4

	// Samples are this many times their cost apart.
	sampleSpacing = 10
	// After a decision, so many windows pass, and so many times the samples' cost.
	restWindows = 10
	restCosts   = 100
	// The rest doubles, up to this many times, while the loop keeps being cleared.
	mostDoublings = 4
)

// Detector is for one goroutine's use. R is a report on one sample.
type Detector[R any] struct {
	// Tick is the usual time between calls of Observe.
	Tick time.Duration
	// Affordable reports whether a suspicion of that age is worth a sample.
	Affordable func(age time.Duration) bool
	// Sample returns where the loop is waiting, or "" if it is not.
	Sample func() (report R, location string)
	// Now is the clock.
	Now func() time.Time

	start       time.Time // of this window
	ticks, slow int       // in this window
	since       time.Time // the start of an unbroken run of slow windows, or zero

	notBefore time.Time      // the next sample
	doublings int            // of the next rest
	cost      time.Duration  // of the samples towards this decision
	waits     map[string]int // those that found a wait, by location
	waited    int            // their sum
	others    int            // the rest
	report    R              // from the commonest location
	commonest int            // its count
}

// Observe takes one tick, at which the loop was slow to move on or was not. If that
// proves the case, it returns a report on the commonest wait, and the case's age.
func (d *Detector[R]) Observe(slow bool) (report R, age time.Duration, proved bool) {
	now := d.Now()
	d.count(now, slow)
	if d.since.IsZero() || now.Before(d.notBefore) || !d.Affordable(now.Sub(d.since)) {
		return report, 0, false
	}
	d.sample(now)
	if d.waited < waitsToReport && d.others < othersToClear {
		return report, 0, false
	}
	report, age, proved = d.report, now.Sub(d.since), d.waited == waitsToReport
	if proved {
		d.doublings = 0
	}
	d.notBefore = now.Add(max(restWindows*window*d.Tick, restCosts*d.cost) << d.doublings)
	d.doublings = min(d.doublings+1, mostDoublings)
	d.Reset()
	return report, age, proved
}

// Reset forgets the evidence so far.
func (d *Detector[R]) Reset() {
	*d = Detector[R]{Tick: d.Tick, Affordable: d.Affordable, Sample: d.Sample, Now: d.Now, notBefore: d.notBefore, doublings: d.doublings}
}

// count judges a window by its length in time, since a loop at rest gets no ticks.
func (d *Detector[R]) count(now time.Time, slow bool) {
	if d.ticks == 0 {
		d.start = now
	}
	if slow {
		d.slow++
	}
	if d.ticks++; d.ticks < window {
		return
	}
	if time.Duration(d.slow)*d.Tick <= now.Sub(d.start)/2 {
		d.Reset()
	} else if d.since.IsZero() {
		d.since = d.start
	}
	d.ticks, d.slow = 0, 0
}

func (d *Detector[R]) sample(now time.Time) {
	report, location := d.Sample()
	cost := d.Now().Sub(now)
	d.cost, d.notBefore = d.cost+cost, now.Add(sampleSpacing*cost)
	d.start = d.start.Add(cost) // no tick could come meanwhile
	if location == "" {
		d.others++
		return
	}
	if d.waits == nil {
		d.waits = make(map[string]int)
	}
	d.waited++
	if d.waits[location]++; d.waits[location] > d.commonest {
		d.report, d.commonest = report, d.waits[location]
	}
}

// Package shortwait detects a loop that spends most of its time in waits, each
// too short to be a stall. Cheap signs raise the suspicion, and a few stacks then
// settle it, since a loop that computes or lacks a core can give the same signs.
package shortwait

import "time"

const (
	// window is how many ticks are judged together.
	window = 25
	// stacks is how many samples decide, by their majority.
	stacks = 7
)

// Detector is for one goroutine's use. R is a report on one sample.
//
// A spell is an unbroken run of windows that were mostly slow. It is sampled after its
// first window and whenever its age has doubled, so a loop that only computes is
// troubled less and less. It is reported once.
type Detector[R any] struct {
	// Tick is the usual time between calls of Observe.
	Tick time.Duration
	// Affordable reports whether a spell of that age is worth a sample.
	Affordable func(age time.Duration) bool
	// Sample returns where the loop is waiting, or "" if it is not.
	Sample func() (report R, location string)
	// Now is the clock.
	Now func() time.Time

	window signs
	spell  spell[R]
}

// signs counts the ticks of one window.
type signs struct {
	start       time.Time
	ticks, slow int
}

type spell[R any] struct {
	start     time.Time     // zero if there is no spell
	sampledAt time.Duration // its age when it was last sampled
	samples   *samples[R]   // nil unless they are being taken
	reported  bool
}

// Observe takes one tick, at which the loop was slow to move on or was not. If that
// proves the case, it returns a report on the commonest wait, and the spell's age.
func (d *Detector[R]) Observe(slow bool) (report R, age time.Duration, proved bool) {
	s := &d.spell
	if s.samples == nil {
		d.count(slow)
		return report, 0, false
	}
	s.samples.add(d.Sample())
	if s.samples.taken < stacks {
		return report, 0, false
	}
	report = s.samples.commonest
	s.reported = s.samples.waits > stacks/2
	s.samples = nil
	s.sampledAt = d.Now().Sub(s.start)
	return report, s.sampledAt, s.reported
}

// Reset forgets the evidence so far.
func (d *Detector[R]) Reset() {
	d.window = signs{}
	d.spell = spell[R]{}
}

// count judges a window by its length in time, since a loop at rest gets no ticks.
func (d *Detector[R]) count(slow bool) {
	w := &d.window
	s := &d.spell
	now := d.Now()
	if w.ticks == 0 {
		w.start = now
	}
	w.ticks++
	if slow {
		w.slow++
	}
	if w.ticks < window {
		return
	}
	mostlySlow := time.Duration(w.slow)*d.Tick > now.Sub(w.start)/2
	if !mostlySlow {
		d.Reset()
		return
	}
	if s.start.IsZero() {
		s.start = w.start
	}
	*w = signs{}
	age := now.Sub(s.start)
	if !s.reported && age >= 2*s.sampledAt && d.Affordable(age) {
		s.samples = &samples[R]{byLocation: map[string]int{}}
	}
}

// samples is the tally of one decision.
type samples[R any] struct {
	taken, waits int
	byLocation   map[string]int
	commonest    R
	most         int // the count of commonest
}

func (s *samples[R]) add(report R, location string) {
	s.taken++
	if location == "" {
		return
	}
	s.waits++
	s.byLocation[location]++
	if count := s.byLocation[location]; count > s.most {
		s.commonest = report
		s.most = count
	}
}

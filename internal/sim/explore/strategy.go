package explore

import (
	"math/rand/v2"
	"slices"
)

// A guide says which steps a run takes.
type guide interface {
	chooses(choice) *thread
	// delays reports whether the next timer fires at a moment.
	delays(Step) bool
	// allows reports whether a possible fault happens. drawn says that chance has called for it.
	allows(step Step, drawn bool) bool
	// starves is told that a goroutine has kept another waiting too long.
	starves(*thread)
}

// A choice is among two or more goroutines.
type choice struct {
	step       Step // with no target
	current    *thread
	atPoint    bool // current can go on, although it is not among the candidates
	usual      *thread
	candidates []*thread
}

// The strategies, which seeds take in turn. Each finds bugs that the others hardly can.
const (
	// Partial order sampling (Yuan, Yang and Gu, 2018) runs the goroutine of the highest priority, and
	// draws new ones for those whose operations conflict. It finds several switches at exact places.
	partialOrder = iota
	// Probabilistic concurrency testing (Burckhardt and others, 2010) keeps its priorities, but for
	// a few moments. It finds what needs one goroutine to run long while another is ready.
	fixedPriorities
	// This one draws anew at every moment.
	uniform
	// This one mostly stays with the running goroutine.
	sticky

	strategies
)

// hasLongSlice reports whether seed lets one goroutine run for as long as Go would. One in four of
// those with fixedPriorities does.
func hasLongSlice(seed uint64) bool { return (seed-1)%(4*strategies) == 3*strategies+fixedPriorities }

// A strategist draws a run's steps from its seed.
type strategist struct {
	strategy int
	random   *rand.Rand

	timerOdds  int   // a timer is late at one moment in so many, or if zero at none
	switchOdds int   // the same for a sticky strategy's switches
	demotions  []int // the choices at which fixedPriorities demotes the running goroutine
	choices    int
	lowest     float64 // the priority of the latest to be demoted
}

func newStrategist(seed uint64, random *rand.Rand) *strategist {
	s := &strategist{strategy: int((seed - 1) % strategies), random: random}
	s.timerOdds = pick(random, 0, 2, 8, 64)
	s.switchOdds = pick(random, 4, 16, 64)
	if hasLongSlice(seed) {
		return s // a demotion would cut it short
	}
	// A seed stands alone, so it cannot learn the run's length. It draws one, most often short.
	length := 4 << random.IntN(1+random.IntN(12))
	for range pick(random, 1, 2, 3) {
		s.demotions = append(s.demotions, 1+random.IntN(length))
	}
	return s
}

func pick[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

func (s *strategist) allows(_ Step, drawn bool) bool { return drawn }
func (s *strategist) delays(Step) bool               { return s.timerOdds > 0 && s.random.IntN(s.timerOdds) == 0 }

func (s *strategist) starves(spinner *thread) { s.demote(spinner) }

func (s *strategist) demote(th *thread) {
	s.lowest--
	th.priority = s.lowest
}

func (s *strategist) chooses(c choice) *thread {
	s.choices++
	switch s.strategy {
	case partialOrder:
		chosen := s.highest(c)
		s.redrawConflicts(chosen, c)
		return chosen
	case fixedPriorities:
		yielded := !c.atPoint && c.current.ready
		if yielded || slices.Contains(s.demotions, s.choices) {
			s.demote(c.current)
		}
		return s.highest(c)
	case sticky:
		if c.atPoint && s.random.IntN(s.switchOdds) != 0 {
			return c.current
		}
	case uniform:
		if c.atPoint && s.random.IntN(len(c.candidates)+1) == 0 {
			return c.current
		}
	}
	return pick(s.random, c.candidates...)
}

func (s *strategist) highest(c choice) *thread {
	best := c.usual
	for _, th := range c.candidates {
		if s.priority(th) > s.priority(best) {
			best = th
		}
	}
	return best
}

func (s *strategist) priority(th *thread) float64 {
	for th.priority == 0 {
		th.priority = s.random.Float64()
	}
	return th.priority
}

// redrawConflicts gives new priorities to chosen, and to those whose next operation may conflict with its own.
func (s *strategist) redrawConflicts(chosen *thread, c choice) {
	redraw := func(th *thread) {
		if th.object == chosen.object || th.object == 0 || chosen.object == 0 {
			th.priority = 0
		}
	}
	for _, th := range c.candidates {
		redraw(th)
	}
	if c.atPoint {
		redraw(c.current)
	}
}

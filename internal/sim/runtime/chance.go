package runtime

import "math/rand/v2"

// The streams of random numbers. Go's patched runtime knows the first three by number.
const (
	_ = iota // select
	_        // math/rand
	cryptoStream
	mapStream
	streams
)

// chance is a run's streams. Each starts afresh at every step, so that the draws of a
// lazy initialisation, which only a process's first run makes, change no later step.
type chance struct {
	seed, step uint64
	streams    [streams]struct {
		step   uint64 // for which source was seeded
		source rand.PCG
	}
}

func (c *chance) nextStep() { c.step++ }

// Rand draws from a stream.
func (c *chance) Rand(stream int) uint64 {
	const spread = 0x9e3779b97f4a7c15 // odd, so that neighbouring seeds stay distinct and look unrelated
	s := &c.streams[stream]
	if s.step != c.step {
		s.step = c.step
		s.source.Seed(c.seed*spread, (c.step*streams+uint64(stream))*spread)
	}
	return s.source.Uint64()
}

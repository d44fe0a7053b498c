package runtime

import "math/rand/v2"

// The streams of random numbers. Go's patched runtime knows the first three by number.
const (
	_ = iota // select
	_        // math/rand
	cryptoStream
	mapStream
	networkStream // only with Freedom
	streams
)

// chance is a run's streams. Each starts afresh at every step, so that the draws of a
// lazy initialisation, which only a process's first run makes, change no later step.
type chance struct {
	seed, step uint64
	place      func() uint64 // if set, it stands in for step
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
	step, inUse := c.step, uint64(networkStream) // a change of inUse gives every seed another run
	if c.place != nil {
		step, inUse = c.place(), streams
	}
	if s.step != step {
		s.step = step
		s.source.Seed(c.seed*spread, (step*inUse+uint64(stream))*spread)
	}
	return s.source.Uint64()
}

// source is one stream as a rand.Source.
type source struct {
	chance *chance
	stream int
}

func (s source) Uint64() uint64 { return s.chance.Rand(s.stream) }

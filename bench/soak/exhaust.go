package main

import (
	"errors"
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/timeshim"
)

const (
	maxSpell = 200 * time.Millisecond

	// Gaps must outlast spells on average, or the server's retries would find none.
	minGapLimit = 3 * maxSpell
	maxGapLimit = 8 * time.Second
)

// exhaust leaves this process without descriptors for short spells, until it
// is killed. Even a short soak gets several.
func (s *side) exhaust() error {
	r := rand.New(rand.NewPCG(^s.Seed, uint64(s.Role)))
	gapLimit := min(max(s.Duration/4, minGapLimit), maxGapLimit)
	for {
		if err := timeshim.Sleep(upTo(r, gapLimit)); err != nil {
			return err
		}
		if err := s.spell(upTo(r, maxSpell)); err != nil {
			return err
		}
	}
}

func (s *side) spell(d time.Duration) error {
	restore, err := denyDescriptors()
	if err != nil {
		return err
	}
	s.spells++
	slept := timeshim.Sleep(d)
	s.spells++
	if err := restore(); err != nil {
		return err
	}
	return slept
}

// starved makes a call that needs a descriptor, and reports whether a spell
// made it fail. At any other time, running out of them is a failure.
func (s *side) starved(call func() error) (bool, error) {
	before := s.spells
	err := call()
	metSpell := before%2 == 1 || s.spells != before
	if errors.Is(err, syscall.EMFILE) && metSpell {
		s.count(outOfDescriptors)
		return true, err
	}
	return false, err
}

package sim

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sim/explore"
	"github.com/greenhub/greenhub/internal/sim/network"
	"github.com/greenhub/greenhub/timeshim"
)

// A Fault is one kind of harm that [Chaos] does again and again. [Crashes], [Kills], [Blackouts],
// [Partitions] and [Resets] return the usual ones.
type Fault struct {
	// Pace is the longest that the fault lasts, and the longest wait for its next time. Some of
	// those times are far shorter, so that a fault also strikes during a recovery.
	Pace time.Duration

	// Start does the harm, and returns what repairs it, or nil. Neither may wait. Start takes its
	// choices from random, which gives the same ones when shrinking has left other faults out.
	Start func(random *rand.Rand) (repair func())
}

// Chaos causes faults at random times for d, and returns with all of them repaired. Each of faults
// keeps its own schedule, so they overlap. The schedule follows from the seed alone, and
// [Search] and [Explore] shrink a failure to the fewest of its faults that give it.
//
// Chaos fails only if the caller is killed or timed out. It panics outside the host "main", which
// is the one that cannot crash.
func Chaos(d time.Duration, faults ...Fault) error {
	s := current("Chaos")
	if host := s.world.CurrentHost(); host.Name != network.MainHost {
		panic(fmt.Sprintf("sim: Chaos called on the host %q, where a fault could end it; call it on main's", host.Name))
	}
	if d < 0 {
		panic(fmt.Sprintf("sim: Chaos for %v; give a time that is not negative", d))
	}
	moments := s.chaos.schedule(d, faults)
	defer repairAll(moments)
	start := timeshim.Now()
	for _, m := range moments {
		if err := timeshim.Sleep(m.at - timeshim.Since(start)); err != nil {
			return err
		}
		if m.ends {
			m.strike.end()
		} else {
			s.chaos.begin(m.strike)
		}
	}
	return timeshim.Sleep(d - timeshim.Since(start))
}

// repairAll ends the strikes that are under way, unless the whole run is ending.
func repairAll(moments []moment) {
	if core.CurrentHub().Stopping() {
		return
	}
	for _, m := range moments {
		m.strike.end()
	}
}

// chaos is a run's scheduled faults.
type chaos struct {
	seed    uint64
	allowed *explore.Faults // nil allows all
	calls   uint64          // of Chaos
	strikes int             // how many have been scheduled
	begun   explore.Faults

	cuts map[[2]*Host]int // how many partitions part two hosts, of which the older is first
}

// A strike is one time that a Fault happens.
type strike struct {
	fault    Fault
	number   int // counts the run's strikes from 1
	from, to time.Duration
	choices  uint64 // seeds what Start draws from
	repair   func() // nil unless it is under way
}

// A moment is the beginning or the end of a strike.
type moment struct {
	at     time.Duration
	strike *strike
	ends   bool
}

// schedule returns the moments of one call of Chaos, in order.
func (c *chaos) schedule(d time.Duration, faults []Fault) []moment {
	c.calls++
	var strikes []*strike
	for i, f := range faults {
		if f.Pace <= 0 || f.Start == nil {
			panic(fmt.Sprintf("sim: fault %d of Chaos needs a Pace above zero and a Start", i+1))
		}
		strikes = append(strikes, f.draw(d, c.random(i))...)
	}
	slices.SortStableFunc(strikes, func(a, b *strike) int { return cmp.Compare(a.from, b.from) })
	var moments []moment
	for _, s := range strikes {
		c.strikes++
		s.number = c.strikes
		if c.allowed.Allow(s.number) {
			moments = append(moments, moment{s.from, s, false}, moment{s.to, s, true})
		}
	}
	slices.SortStableFunc(moments, func(a, b moment) int { return cmp.Compare(a.at, b.at) })
	return moments
}

// random returns the stream of one fault of the latest call. Nothing else draws from it, so
// whatever the program does, the schedule stays.
func (c *chaos) random(fault int) *rand.Rand {
	const callShift, faultShift = 32, 8
	return stream(c.seed, c.calls<<callShift|uint64(fault)<<faultShift|chaosStream)
}

func (c *chaos) begin(s *strike) {
	c.begun = append(c.begun, s.number)
	s.repair = s.fault.Start(stream(s.choices, chaosStream))
}

func (s *strike) end() {
	if repair := s.repair; repair != nil {
		s.repair = nil
		repair()
	}
}

// mostStrikes bounds the memory of a schedule.
const mostStrikes = 1_000_000

// draw returns f's strikes within d, one after another.
func (f Fault) draw(d time.Duration, random *rand.Rand) (strikes []*strike) {
	if d/f.Pace > mostStrikes {
		panic(fmt.Sprintf("sim: Chaos for %v at a pace of %v would schedule over %d faults; give a longer pace", d, f.Pace, mostStrikes))
	}
	for now := time.Duration(0); ; {
		wait := f.drawTime(random)
		if wait >= d-now {
			return strikes
		}
		from := now + wait
		now = from + min(f.drawTime(random), d-from)
		strikes = append(strikes, &strike{fault: f, from: from, to: now, choices: random.Uint64()})
	}
}

// One time in shortOdds is drawn from a range that has been halved up to mostHalvings times.
const (
	shortOdds    = 4
	mostHalvings = 10
)

func (f Fault) drawTime(random *rand.Rand) time.Duration {
	longest := f.Pace
	if random.IntN(shortOdds) == 0 {
		longest = max(longest>>(1+random.IntN(mostHalvings)), 1)
	}
	return 1 + time.Duration(random.Int64N(int64(longest)))
}

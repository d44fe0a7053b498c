package sim

import (
	"errors"
	"math/rand/v2"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sim/explore"
	simruntime "github.com/greenhub/greenhub/internal/sim/runtime"
)

// ErrRace is the failure, under [WithPreemption] and -race, of a run during which the race detector
// has printed a report. The detector reports a race only once in a process, so [Search] cannot
// shrink it, and a later run in that process does not fail with it again. [Explore] has neither limit.
var ErrRace = simruntime.ErrRace

const unshrunkRace = "it was not shrunk, since the detector reports a race only once in a process; sim.Explore gives each run its own"

// racedHere reports whether o had a race in this process. Another's error arrives only as text.
func (o *outcome) racedHere() bool { return errors.Is(o.err, ErrRace) }

// locateRace completes the symptom and the error of a race from what o's process has printed.
func (o *outcome) locateRace() {
	if o.Symptom != explore.RaceSymptom {
		return
	}
	if symptom, found := explore.LocateRace(o.output); found {
		o.Symptom = symptom
		o.err = errors.New(symptom)
	}
}

// muted returns the result of fn, which must neither order the program's goroutines nor race with them.
func muted[T any](fn func() T) (result T) {
	native.Muted(func() { result = fn() })
	return result
}

// mutedSource is a source that the program's goroutines may share.
type mutedSource struct{ source rand.Source }

func (s mutedSource) Uint64() uint64 { return muted(s.source.Uint64) }

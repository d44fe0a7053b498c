package runtime

import (
	"errors"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sim/explore"
)

// ErrRace is the failure of a run with Freedom during which the race detector has made a report.
var ErrRace = errors.New("the race detector reported a data race")

// watchRaces begins a run with Freedom.
func (w *World) watchRaces() {
	before := native.PatchSimulator().Races()
	w.raced = func() bool { return native.PatchSimulator().Races() > before }
}

// preferRace returns ErrRace in place of err if there has been a race, since that may be the cause of anything.
func (w *World) preferRace(err error) error {
	if w.raced == nil || !w.raced() {
		return err
	}
	w.verdict.symptom = explore.RaceSymptom
	return ErrRace
}

package suite

import "github.com/greenhub/greenhub/internal/sim/explore"

// locateRace gives r the symptom of the race that its process has printed, if it had one. A race
// stands whatever followed it, even a crash or a call that a simulation cannot make.
func (r *result) locateRace(output string) {
	symptom, found := explore.LocateRace(output)
	raced := r.Symptom == explore.RaceSymptom || r.crashed && found
	if !raced {
		return
	}
	r.NotSimulated = ""
	r.Doubt = ""
	if found {
		r.Symptom = symptom
	}
	if found && !r.crashed {
		r.Failure = "" // the report says it all
	}
}

package sim

import "github.com/greenhub/greenhub/internal/sched/core"

// failSeed is the default error handler of a simulation.
type failSeed struct{}

func (failSeed) Handle(err error) { core.CurrentHub().Stop(err) }

// Overdue leaves a failure to a Join that is under way, since reporting it would fail the seed.
func (failSeed) Overdue(release func(), joining bool) {
	if !joining {
		release()
	}
}

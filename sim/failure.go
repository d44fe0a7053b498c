package sim

import (
	"fmt"
	"strings"

	"github.com/greenhub/greenhub/internal/sim/explore"
)

// Failure is a seed whose run failed. If the run had [Chaos] or [WithPreemption], it has been shrunk,
// and all but Seed describe the shrunk run.
type Failure struct {
	Seed uint64
	Err  error

	// Events are the last before the failure, or before two runs parted. After a fault they are instead the
	// latest faults, what disks were doing then and what they lost, and the last lines that were logged.
	Events []string

	// Steps are the switches and small faults of a run with [WithPreemption], in order.
	Steps []string

	// NeedsStrictDisk says that the same run passes on the [Ext4Disk].
	NeedsStrictDisk bool

	replay     explore.Replay
	afterFault bool
	// These say in words what shrinking and the other disk have shown.
	stepsAccount, faultsAccount, diskAccount string
}

// failure returns the Failure of a run that has failed.
func (o outcome) failure() *Failure {
	f := &Failure{Seed: o.replay.Seed, Err: o.err, Events: lastLines(o.AtFailure.Last), Steps: o.Story, replay: o.replay}
	if o.AtFailure.LeadUp != nil {
		f.afterFault = true
		f.Events = lines(o.AtFailure.LeadUp)
	}
	return f
}

// Error returns the seed, the error, and what led to it.
func (f *Failure) Error() string {
	parts := []string{fmt.Sprintf("seed %d: %v", f.Seed, f.Err)}
	events := "\n\t" + strings.Join(f.Events, "\n\t")
	if f.afterFault {
		parts = append(parts, "what led to it:"+events)
	} else if f.stepsAccount == "" {
		parts = append(parts, "last events:"+events)
	}
	for _, account := range []string{f.faultsAccount, f.stepsAccount, f.diskAccount} {
		if account != "" {
			parts = append(parts, account)
		}
	}
	return strings.Join(parts, "\n")
}

// Unwrap returns Err.
func (f *Failure) Unwrap() error { return f.Err }

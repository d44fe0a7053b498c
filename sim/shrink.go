package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/greenhub/greenhub/internal/sim/explore"
)

const unshrunkTestFailure = "it was not shrunk, since a test that has failed stays so for later runs in its process; return an error from main instead"

// explain returns the shortest form of a failed run, and its Failure. The faults or the steps that
// a replay has named are left as they are.
func (c *config) explain(failed outcome, run runner) (outcome, *Failure) {
	if failed.racedHere() {
		failure := failed.failure()
		failure.stepsAccount = unshrunkRace
		return failed, failure
	}
	if failed.failedTestHere {
		failure := failed.failure()
		if len(failed.Faults) > 0 || failed.Symptom != "" {
			failure.faultsAccount = unshrunkTestFailure
		}
		return failed, failure
	}
	failed, faultsAccount := c.shrinkFaults(failed, run)
	failed, stepsAccount := c.shrinkSteps(failed, run)
	if faultsAccount != "" && len(failed.Faults) > 0 && failed.replay.Plan != nil {
		stepsAccount = "beside those, " + stepsAccount
	}
	failure := failed.failure()
	failure.faultsAccount = faultsAccount
	failure.stepsAccount = stepsAccount
	if failed.AtFailure.PowerCut && c.diskFor(failed.replay) == StrictDisk {
		failure.NeedsStrictDisk, failure.diskAccount = tryExt4(failed, run)
	}
	return failed, failure
}

// shrinkTime returns the limit on one kind of shrinking. A test that timed out would report nothing.
func (c *config) shrinkTime() time.Duration {
	if c.deadline.IsZero() {
		return explore.ShrinkTime
	}
	const shares = 3 // for the faults, the steps, and the runs that follow
	return min(explore.ShrinkTime, time.Until(c.deadline)/shares)
}

// shrinkFaults leaves out the faults of Chaos that a failure does not need.
func (c *config) shrinkFaults(failed outcome, run runner) (shrunk outcome, account string) {
	if len(failed.Faults) == 0 || failed.replay.Faults != nil {
		return failed, ""
	}
	shrunk = failed
	needed := explore.ShrinkFaults(failed.Faults, c.shrinkTime(), func(allowed explore.Faults) (explore.Faults, bool) {
		replay := failed.replay
		replay.Faults = &allowed
		o := run(replay)
		same := o.failsAs(failed)
		if same {
			shrunk = o
		}
		return o.Faults, same
	})
	if len(needed) == len(failed.Faults) {
		return failed, fmt.Sprintf("it was not shrunk below the %s that Chaos had caused", countFaults(needed))
	}
	shrunk.replay.Faults = &needed // the others that were allowed would have come after its end
	return shrunk, fmt.Sprintf("it was shrunk to %d of the %s that Chaos had caused", len(needed), countFaults(failed.Faults))
}

func countFaults(faults explore.Faults) string {
	if len(faults) == 1 {
		return "1 fault"
	}
	return fmt.Sprintf("%d faults", len(faults))
}

// shrinkSteps leaves out the switches and small faults that a failure under WithPreemption does not need.
func (c *config) shrinkSteps(failed outcome, run runner) (outcome, string) {
	if failed.Symptom == "" {
		return failed, ""
	}
	shrunk := explore.Shrunk[outcome]{Run: failed, Plan: failed.replay.Plan, Repeats: true}
	if shrunk.Plan == nil {
		shrunk = explore.Shrink(failed, c.shrinkTime(), func(plan explore.Plan) outcome {
			replay := failed.replay
			replay.Plan = &plan
			return run(replay)
		})
	}
	shrunk.Run.replay.Plan = shrunk.Plan
	return shrunk.Run, shrunk.Account()
}

// tryExt4 finds out whether a failure after a power cut needs the strict disk.
func tryExt4(failed outcome, run runner) (needsStrict bool, account string) {
	if !failed.AtFailure.StrictLoss {
		return false, "it does not need the strict disk: sim.Ext4Disk would have lost the same"
	}
	replay := failed.replay
	replay.Ext4 = true
	o := run(replay)
	switch {
	case o.err == nil:
		return true, "it needs the strict disk: the same run passes on sim.Ext4Disk"
	case o.failsAs(failed):
		return false, "it does not need the strict disk: the same run fails on sim.Ext4Disk too"
	}
	return false, fmt.Sprintf("on sim.Ext4Disk the run fails in another way, which %s=%s replays", seedVariable, replay)
}

// failsAs reports whether two runs have the same symptom, and errors that begin with the same words.
func (o outcome) failsAs(other outcome) bool {
	return o.err != nil && o.Symptom == other.Symptom && gist(o.err) == gist(other.err)
}

// gist returns the first line of an error without its numbers, which differ from run to run.
func gist(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	isNumber := func(word string) bool { return strings.ContainsFunc(word, unicode.IsDigit) }
	return strings.Join(slices.DeleteFunc(strings.Fields(line), isNumber), " ")
}

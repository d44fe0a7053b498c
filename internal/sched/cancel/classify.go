package cancel

import "github.com/greenhub/greenhub/internal/sched/fault"

// notes is what Classify needs to know of a task's past.
type notes struct {
	contextEnds []error // the errors that its last few contexts brought, if they ended with no other cause
	taken       error   // the last failure of another greenlet's that it was given
}

func (k *Stack) note() *notes {
	if k.notes == nil {
		k.notes = new(notes)
	}
	return k.notes
}

// NoteTaken records that the task was given another greenlet's failure. If the task returns
// that, it has failed, even if the error looks like its own kill.
func (k *Stack) NoteTaken(failure error) { k.note().taken = failure }

// Classify reports whether err, the task's result, is no failure. That is so for the task's own
// kill, which the outcome is then made to match, and for the plain end of a context of its own.
func (k *Stack) Classify(err error) (notAFailure bool, outcome error) {
	var past notes
	if k.notes != nil {
		past = *k.notes
	}
	if k.cancelled.Load() && fault.FollowsKill(err) {
		passedOn := past.taken != nil && fault.Carries(err, past.taken)
		if !passedOn {
			return true, fault.KillError(err)
		}
	}
	contextEnded := len(past.contextEnds) > 0 && fault.OnlyOf(err, past.contextEnds...)
	return contextEnded, err
}

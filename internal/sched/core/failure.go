package core

import (
	"runtime"

	"github.com/greenhub/greenhub/internal/sched/fault"
)

// Record returns the ledger's record of t's failure, which may be yet to come.
// Any goroutine may call it, and the methods below.
func (t *Task) Record() *fault.Failure { return t.record.Failure(&t.hub.ledger) }

// Claim promises that the caller will take t's failure or call Unclaim. Unlike
// Record().Claim, it allocates nothing unless t fails.
func (t *Task) Claim() { t.record.Claim(1) }

// Unclaim withdraws one Claim.
func (t *Task) Unclaim() { t.record.Claim(-1) }

// Failure is Err, except that it is nil if t only returned its own kill.
func (t *Task) Failure() error {
	if !t.Dead() || t.notAFailure {
		return nil
	}
	return t.err
}

// SuppressReport keeps t's failure, if it has one in the end, from the error handler.
func (t *Task) SuppressReport() { t.Record().Settle() }

// publishFailure is the last step of a failed greenlet, once its watchers have
// had the chance to take or hold the error.
func (t *Task) publishFailure() {
	f := t.record.Fail(&t.hub.ledger)
	awaitsTaker := f.Open(t.String(), t.err)
	// Nobody can take the failure once t is garbage. On virtual time, though, the
	// collector must not decide when it is reported.
	if awaitsTaker && !t.hub.world.Virtual() {
		f.OnSettle(runtime.AddCleanup(t, (*fault.Failure).Forget, f).Stop)
	}
}

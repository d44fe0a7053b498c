package core

import (
	"runtime"

	"github.com/greenhub/greenhub/internal/sched/fault"
)

// Record returns the ledger's record of t's failure, which may be yet to come.
// Any goroutine may call it, and the methods below.
func (t *Task) Record() *fault.Failure { return t.record.Failure(&t.hub.ledger) }

// Claim is that of t's Record, but makes none unless t fails.
func (t *Task) Claim() { t.record.Claim(1) }

// Unclaim withdraws one Claim.
func (t *Task) Unclaim() { t.record.Claim(-1) }

// Failure is Err, unless t only gave in to its own kill.
func (t *Task) Failure() error {
	if !t.Dead() || t.excused {
		return nil
	}
	return t.err
}

// SuppressReport keeps t's failure, if it has one in the end, from the error handler.
func (t *Task) SuppressReport() { t.Record().Settle() }

// publishFailure is the last step of a failed greenlet, once its watchers have
// had the chance to take or hold the error.
func (t *Task) publishFailure() {
	// The collector must not decide the order on virtual time.
	if f := t.record.Fail(&t.hub.ledger); f.Open(t.String(), t.err) && !t.hub.world.Virtual() {
		f.OnSettle(runtime.AddCleanup(t, (*fault.Failure).Forget, f).Stop)
	}
}

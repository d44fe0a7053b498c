package cancel

import (
	"context"
	"errors"
	"time"

	"github.com/greenhub/greenhub/internal/base/timerheap"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// Limit is a scope with a deadline.
type Limit struct {
	Scope
	Timer    timerheap.Timer // rings the Limit
	Deadline time.Time
	stack    *Stack
}

// NewLimit returns a scope that is to be cancelled after d.
func (k *Stack) NewLimit(d time.Duration, shield bool) *Limit {
	l := &Limit{stack: k, Deadline: k.owner.Now().Add(max(d, 0))}
	l.limit = l
	l.Shield = shield
	l.Timer.Alarm = l
	return l
}

// Ring cancels l, from any goroutine.
func (l *Limit) Ring() { _ = l.stack.Cancel(&l.Scope, fault.ErrTimeout) }

// CheckDeadlines cancels the outermost scope whose time is up, without waiting for its timer.
func (k *Stack) CheckDeadlines() {
	for l := k.top.earliest; l != nil && k.owner.Reached(l.Deadline); l = k.earliestUncancelled() {
		l.Ring()
	}
}

// earliestUncancelled returns the first limit to expire outside the cancelled scopes, or
// nil. The task must be cancelled.
func (k *Stack) earliestUncancelled() *Limit {
	k.mu.Lock()
	defer k.mu.Unlock()
	if s := k.cancelledScope().outer(); s != nil {
		return s.earliest
	}
	return nil
}

// Conclude reports whether l, and not an outer scope, cut short the function that
// has returned err inside it. If err is a library's own error for that, the outcome
// matches ErrTimeout as well.
func (l *Limit) Conclude(err error) (expired bool, outcome error) {
	k := l.stack.home(&l.Scope)
	late := errors.Is(err, context.DeadlineExceeded)
	if late {
		k.CheckDeadlines() // a library may have acted on Context's deadline before the timer rang
	}
	// Code that was given the scope's context may say in any words that it gave up.
	mayHaveGivenUp := err != nil && l.context != nil
	noticed := late || l.delivered > 0 || mayHaveGivenUp
	if !noticed {
		return false, err
	}
	k.mu.Lock()
	expired = k.cancelledScope() == &l.Scope
	k.mu.Unlock()
	librarysTimeout := expired && fault.IsTimeout(err) && !errors.Is(err, fault.ErrTimeout)
	if librarysTimeout {
		err = fault.TimeoutError(err)
	}
	return expired, err
}

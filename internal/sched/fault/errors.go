// Package fault holds the errors of a hub, tells a failure from a mere kill, and
// follows each failure until someone has seen it.
package fault

import (
	"context"
	"errors"
)

// Package hub documents these.
var (
	ErrKilled          error = killError{}
	ErrTimeout         error = timeoutError{}
	ErrDeadlock              = errors.New("hub: deadlock: every greenlet is parked and nothing in the hub can wake one")
	ErrNested                = errors.New("hub: Run called inside a hub; use greenlet.Spawn, or call Run on a goroutine of its own")
	ErrClosed                = errors.New("hub: closed: its main greenlet has returned, and the rest have ended")
	ErrCannotBlock           = errors.New("hub: a callback cannot block; move the call into greenlet.Spawn")
	ErrShutdownTimeout       = errors.New("hub: greenlets outlived the shutdown grace period")
	ErrGoexit                = errors.New("runtime.Goexit was called")
)

type killError struct{}

func (killError) Error() string        { return "greenlet killed" }
func (killError) Is(target error) bool { return target == context.Canceled }

type timeoutError struct{}

func (timeoutError) Error() string        { return "greenlet timed out" }
func (timeoutError) Timeout() bool        { return true }
func (timeoutError) Temporary() bool      { return true } // or crypto/tls gives the connection up
func (timeoutError) Is(target error) bool { return target == context.DeadlineExceeded }

// causedKill is a kill that matches its cause as well as ErrKilled.
type causedKill struct{ cause error }

func (e *causedKill) Error() string   { return ErrKilled.Error() + ": " + e.cause.Error() }
func (e *causedKill) Unwrap() []error { return []error{ErrKilled, e.cause} }

// KillError returns the error that a kill for the given cause, or none, brings.
func KillError(cause error) error {
	switch {
	case cause == nil:
		return ErrKilled
	case IsKill(cause):
		return cause
	}
	return &causedKill{cause}
}

// causedTimeout is a timeout that matches its cause as well as ErrTimeout.
type causedTimeout struct {
	timeoutError
	cause error
}

func (e *causedTimeout) Error() string   { return ErrTimeout.Error() + ": " + e.cause.Error() }
func (e *causedTimeout) Unwrap() []error { return []error{ErrTimeout, e.cause} }

// TimeoutError returns an error that matches both cause and ErrTimeout.
func TimeoutError(cause error) error { return &causedTimeout{cause: cause} }

// OfContext returns what calls fail with under ctx, which is done.
func OfContext(ctx context.Context) error {
	err, cause := ctx.Err(), context.Cause(ctx)
	switch {
	case !errors.Is(err, context.DeadlineExceeded):
		return &causedKill{cause} // which matches context.Canceled
	case errors.Is(ErrTimeout, cause): // asks whether ErrTimeout says it all
		return ErrTimeout
	}
	return TimeoutError(cause)
}

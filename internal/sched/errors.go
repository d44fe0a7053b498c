package sched

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
)

// Package hub documents these.
var (
	ErrKilled                = errors.New("greenlet killed")
	ErrTimeout         error = timeoutError{}
	ErrDeadlock              = errors.New("hub: deadlock: every greenlet is parked and nothing in the hub can wake one")
	ErrNested                = errors.New("hub: Run called inside a hub; use greenlet.Spawn, or call Run on a goroutine of its own")
	ErrClosed                = errors.New("hub: closed: its main greenlet has returned")
	ErrCannotBlock           = errors.New("hub: a callback cannot block; move the call into greenlet.Spawn")
	ErrShutdownTimeout       = errors.New("hub: greenlets outlived the shutdown grace period")
	ErrGoexit                = errors.New("runtime.Goexit was called")
)

type timeoutError struct{}

func (timeoutError) Error() string        { return "greenlet timed out" }
func (timeoutError) Timeout() bool        { return true }
func (timeoutError) Temporary() bool      { return true } // or crypto/tls gives the connection up
func (timeoutError) Is(target error) bool { return target == context.DeadlineExceeded }

// PanicError is the outcome of code that panicked or called runtime.Goexit.
type PanicError struct {
	Value any    // what was passed to panic, or ErrGoexit
	Stack []byte // the goroutine's stack at that moment
}

// Error returns the value and the stack.
func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v\n\n%s", e.Value, e.Stack) }

// Unwrap returns Value if it is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// unwound describes why a function did not return, given what recover gave.
func unwound(recovered any) *PanicError {
	if recovered == nil {
		recovered = ErrGoexit
	}
	return &PanicError{Value: recovered, Stack: debug.Stack()}
}

// IsKill reports whether err is a kill and nothing worse. A panic is never a
// kill, nor is a kill joined with another failure.
func IsKill(err error) bool { return onlyOf(err, ErrKilled) }

// IsTimeout reports whether err is a passed deadline and nothing worse.
func IsTimeout(err error) bool { return onlyOf(err, context.DeadlineExceeded) }

// onlyOf reports whether every branch of err's tree matches one of kinds.
//
//nolint:errorlint // errors.Is would settle for a single branch
func onlyOf(err error, kinds ...error) bool {
	switch err.(type) {
	case nil, *PanicError:
		return false
	case *causedKill: // a cause is no failure of its own
		return onlyOf(ErrKilled, kinds...)
	case *causedTimeout:
		return onlyOf(ErrTimeout, kinds...)
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		branches := joined.Unwrap()
		return len(branches) > 0 && !slices.ContainsFunc(branches, func(branch error) bool { return !onlyOf(branch, kinds...) })
	}
	inner := errors.Unwrap(err)
	for _, kind := range kinds {
		if errors.Is(err, kind) && !errors.Is(inner, kind) {
			return true // err itself matches, not something it wraps
		}
	}
	return onlyOf(inner, kinds...)
}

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

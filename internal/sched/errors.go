package sched

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"
)

// Package hub documents these.
var (
	ErrKilled                = errors.New("greenlet killed")
	ErrTimeout         error = timeoutError{}
	ErrDeadlock              = errors.New("hub: deadlock: every greenlet is parked and nothing in the hub can wake one")
	ErrNested                = errors.New("hub: Run called inside a hub; use greenlet.Spawn, or call Run on a goroutine of its own")
	ErrClosed                = errors.New("hub: closed: its main greenlet has returned, and the rest have ended")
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
	for ; err != nil; err = errors.Unwrap(err) {
		if _, panicked := err.(*PanicError); panicked {
			return false
		}
		if slices.ContainsFunc(kinds, func(kind error) bool { return matches(err, kind) }) {
			return true
		}
		switch err := err.(type) {
		case *causedKill: // a cause is no failure of its own
			return onlyOf(ErrKilled, kinds...)
		case *causedTimeout:
			return onlyOf(ErrTimeout, kinds...)
		case interface{ Unwrap() []error }:
			branches := err.Unwrap()
			return len(branches) > 0 && !slices.ContainsFunc(branches, func(branch error) bool { return !onlyOf(branch, kinds...) })
		}
	}
	return false
}

// Carries is errors.Is, except that the cause of a kill does not count.
func Carries(err, failure error) bool {
	for ; err != nil && !matches(err, failure); err = errors.Unwrap(err) {
		_, kill := err.(*causedKill) //nolint:errorlint // one link of the chain
		if joined, ok := err.(interface{ Unwrap() []error }); ok && !kill {
			return slices.ContainsFunc(joined.Unwrap(), func(branch error) bool { return Carries(branch, failure) })
		}
	}
	return err != nil
}

// matches is errors.Is for err itself, whatever it wraps.
func matches(err, kind error) bool {
	if reflect.ValueOf(kind).Comparable() && err == kind { //nolint:errorlint // one link of the chain
		return true
	}
	custom, ok := err.(interface{ Is(error) bool })
	return ok && custom.Is(kind)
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

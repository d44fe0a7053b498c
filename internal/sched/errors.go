package sched

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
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
func IsKill(err error) bool {
	switch err := err.(type) { //nolint:errorlint // walks the tree itself, to look at every branch
	case nil, *PanicError:
		return false
	case *causedKill:
		return true
	case interface{ Unwrap() []error }:
		for _, branch := range err.Unwrap() {
			if !IsKill(branch) {
				return false
			}
		}
		return len(err.Unwrap()) > 0
	case interface{ Unwrap() error }:
		return IsKill(err.Unwrap())
	}
	return errors.Is(err, ErrKilled)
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

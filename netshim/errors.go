package netshim

import (
	"context"
	"errors"
	"net"
	"os"
)

var errMissingAddress = errors.New("missing address")

// A dialEnded is the error of a dial that ran out of time or was called off. Its text is package net's.
type dialEnded struct{ timeout bool }

func (e dialEnded) Error() string {
	if e.timeout {
		return "i/o timeout"
	}
	return "operation was canceled"
}

func (e dialEnded) Timeout() bool   { return e.timeout }
func (e dialEnded) Temporary() bool { return e.timeout }

func (e dialEnded) Is(target error) bool {
	if e.timeout {
		return target == context.DeadlineExceeded || target == os.ErrDeadlineExceeded
	}
	return target == context.Canceled
}

// dialCause returns the same error for each of a dial's own time limits, whichever ran out first.
//
//nolint:errorlint // hub.ErrTimeout also matches these, and must stay itself
func dialCause(err error) error {
	if dns, ok := err.(*net.DNSError); ok && dns.IsTimeout {
		lookup := *dns // The resolver may share its error among callers.
		lookup.UnwrapErr = dialEnded{timeout: true}
		return &lookup
	}
	switch err {
	case context.DeadlineExceeded, os.ErrDeadlineExceeded:
		return dialEnded{timeout: true}
	case context.Canceled:
		return dialEnded{}
	default:
		return err
	}
}

// A permanent error wraps a cause that may say it is temporary, and says that it is not.
type permanent struct{ cause net.Error }

func (e permanent) Error() string   { return e.cause.Error() }
func (e permanent) Unwrap() error   { return e.cause }
func (e permanent) Timeout() bool   { return e.cause.Timeout() }
func (e permanent) Temporary() bool { return false }

// acceptCause makes the caller's cancellation final. It sticks, so an accept loop that retries
// temporary errors, as http.Server's does, would otherwise never end.
//
//nolint:errorlint // net.OpError.Temporary does not unwrap either
func acceptCause(err error) error {
	cause, ok := err.(net.Error)
	aboutSocket := err == os.ErrDeadlineExceeded || err == net.ErrClosed
	if ok && !aboutSocket {
		return permanent{cause}
	}
	return err
}

func requireFunc(caller string, given bool) {
	if !given {
		panic("netshim: " + caller + " needs a function, not nil")
	}
}

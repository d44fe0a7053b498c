package netshim

import (
	"context"
	"errors"
	"net"
	"os"
)

var errMissingAddress = errors.New("missing address")

// A dialEnded is a dial that ran out of time or was called off, in package net's words.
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

// dialCause gives a dial's own limits one spelling, whichever of them struck first.
//
//nolint:errorlint // hub.ErrTimeout also matches these, and must stay itself
func dialCause(err error) error {
	if dns, ok := err.(*net.DNSError); ok && dns.IsTimeout {
		lookup := *dns // the resolver may share its error among callers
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

// A lasting error hides its cause's claim to be temporary.
type lasting struct{ cause net.Error }

func (e lasting) Error() string   { return e.cause.Error() }
func (e lasting) Unwrap() error   { return e.cause }
func (e lasting) Timeout() bool   { return e.cause.Timeout() }
func (e lasting) Temporary() bool { return false }

// acceptCause makes the caller's cancellation final. It sticks, so an accept loop that retries
// temporary errors, as http.Server's does, would otherwise never end.
//
//nolint:errorlint // net.OpError.Temporary does not unwrap either
func acceptCause(err error) error {
	if cause, ok := err.(net.Error); ok && err != os.ErrDeadlineExceeded && err != net.ErrClosed {
		return lasting{cause}
	}
	return err
}

func requireFunc(caller string, given bool) {
	if !given {
		panic("netshim: " + caller + " needs a function, not nil")
	}
}

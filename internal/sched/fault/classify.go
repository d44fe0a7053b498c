package fault

import (
	"context"
	"errors"
	"net"
	"reflect"
	"slices"
)

// FollowsKill reports whether err is only what a kill commonly brings: the kill
// itself, a library's word that Context was done, or a socket that the killer
// closed before its victim could run.
func FollowsKill(err error) bool { return OnlyOf(err, context.Canceled, net.ErrClosed) }

// IsKill reports whether err is a kill and nothing worse. A panic is never a
// kill, nor is a kill joined with another failure.
func IsKill(err error) bool { return OnlyOf(err, ErrKilled) }

// IsTimeout reports whether err is a passed deadline and nothing worse.
func IsTimeout(err error) bool { return OnlyOf(err, context.DeadlineExceeded) }

// OnlyOf reports whether every branch of err's tree matches one of kinds.
//
//nolint:errorlint // errors.Is would settle for a single branch
func OnlyOf(err error, kinds ...error) bool {
	for ; err != nil; err = errors.Unwrap(err) {
		if IsPanic(err) {
			return false
		}
		if slices.ContainsFunc(kinds, func(kind error) bool { return matches(err, kind) }) {
			return true
		}
		switch err := err.(type) {
		case *causedKill: // a cause is no failure of its own
			return OnlyOf(ErrKilled, kinds...)
		case *causedTimeout:
			return OnlyOf(ErrTimeout, kinds...)
		case interface{ Unwrap() []error }:
			branches := err.Unwrap()
			isOther := func(branch error) bool { return !OnlyOf(branch, kinds...) }
			return len(branches) > 0 && !slices.ContainsFunc(branches, isOther)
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

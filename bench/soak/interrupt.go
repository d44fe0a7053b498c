package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/timeshim"
)

// An interruption is a way to end a call early and leave its socket usable.
type interruption int

const (
	byTimeout interruption = iota
	byDeadline
	atPark // by a deadline, before the hub can make a call that it has put off
	byKill // last, since it alone needs a second greenlet
	interruptions
)

var (
	readFaults  = [interruptions]fault{readTimedOut, readPastDeadline, readEndedAtPark, readKilled}
	writeFaults = [interruptions]fault{writeTimedOut, writePastDeadline, writeEndedAtPark, writeKilled}

	errInterrupted = errors.New("killed to interrupt one call")
)

// run makes call and interrupts it after d. It reports whether that ended the
// call; err is any other failure, or an interruption that came too soon.
func (how interruption) run(d time.Duration, setDeadline func(time.Time) error, call func() error) (interrupted bool, err error) {
	due := timeshim.Now().Add(d)
	var want error
	switch how {
	case byTimeout:
		want = greenlet.ErrTimeout
		err = greenlet.Timeout(d, call)
	case byDeadline:
		if err := setDeadline(due); err != nil {
			return false, err
		}
		want = os.ErrDeadlineExceeded
		err = call()
		if err := setDeadline(time.Time{}); err != nil {
			return false, err
		}
	case atPark:
		due = timeshim.Now()
		want = os.ErrDeadlineExceeded
		var expiry error
		err = whenParked(func() { expiry = setDeadline(due) }, call)
		if err := errors.Join(expiry, setDeadline(time.Time{})); err != nil {
			return false, err
		}
	default:
		want = errInterrupted
		err = killAfter(d, call)
	}
	if !errors.Is(err, want) {
		return false, err
	}
	if early := timeshim.Until(due); early > 0 {
		return false, fmt.Errorf("%v early: %w", early, err)
	}
	return true, nil
}

// whenParked makes call, and runs action as soon as that parks, if it does.
func whenParked(action func(), call func() error) error {
	over := false
	hub.Microtask(func() {
		if !over {
			action()
		}
	})
	defer func() { over = true }()
	return call()
}

// killAfter makes call in a greenlet of its own, and kills that after d. It
// waits for the greenlet even if the caller is killed, since call shares its state.
func killAfter(d time.Duration, call func() error) error {
	caller := greenlet.Async(func() (struct{}, error) { return struct{}{}, call() })
	defer timeshim.AfterFunc(d, func() { caller.KillCause(errInterrupted) }).Stop()
	return greenlet.Shield(caller.Join)
}

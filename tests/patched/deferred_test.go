//go:build linux

package patched

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/timeshim"
)

// timedOut calls fn once its time is up.
func timedOut(fn func() error) error {
	return greenlet.Timeout(moment, func() error {
		<-greenlet.Context().Done()
		return fn()
	})
}

// killed calls fn in a greenlet that has been killed.
func killed(fn func() error) (err error) {
	victim := greenlet.Spawn(func() error {
		greenlet.Current().Kill()
		err = fn()
		return nil
	})
	return errors.Join(victim.Wait(), err)
}

// deferred returns fn as a function that makes it a deferred call.
func deferred(fn func() error) func() error {
	return func() (err error) {
		defer func() { err = fn() }()
		return nil
	}
}

func TestShimsAndTheContextAreNotExempt(t *testing.T) {
	green(t, func() {
		matches(t, killed(deferred(func() error { return timeshim.Sleep(moment) })), greenlet.ErrKilled)
		matches(t, killed(deferred(func() error { return greenlet.Context().Err() })), context.Canceled)
	})
}

func TestVirtualClockDoesNotUseUpTheSecond(t *testing.T) {
	green(t, func() {
		near, far := connected(t)
		go func() {
			check(timeshim.Sleep(time.Hour))
			must(far.Write([]byte{1}))
		}()
		matches(t, killed(deferred(func() error { _, err := near.Read(make([]byte, 1)); return err })), nil)
	}, hub.WithClock(hubtest.NewClock()))
}

// A shutdown kills children early only if their parent may be waiting for them.
func TestShutdownKeepsChildrenThroughADeferredCall(t *testing.T) {
	var got error
	green(t, func() {
		near, far := connected(t)
		greenlet.Spawn(func() error {
			child := greenlet.Spawn(func() error { return timeshim.Sleep(time.Hour) })
			defer func() {
				time.AfterFunc(20*moment, func() { must(far.Write([]byte{1})) })
				must(near.Read(make([]byte, 1)))
				got = child.Err()
			}()
			return timeshim.Sleep(time.Hour)
		})
		check(greenlet.WaitIdle())
	})
	matches(t, got, nil)
}

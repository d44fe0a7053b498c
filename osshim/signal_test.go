//go:build unix

package osshim_test

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/osshim"
	"github.com/greenhub/greenhub/syncshim"
)

func raise(t *testing.T, sig syscall.Signal) { check(t, syscall.Kill(os.Getpid(), sig)) }

func TestSignalHandlersAreGreenlets(t *testing.T) {
	if !testkit.InChild(t) {
		return
	}
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		failure := errors.New("handler failed")
		reported := syncshim.NewQueue[error](0)
		hubtest.Run(t, func() {
			entered := syncshim.NewQueue[os.Signal](0)
			var proceed syncshim.Event
			stop := osshim.HandleSignal(func(sig os.Signal) error {
				return errors.Join(entered.Put(sig), proceed.Wait(), failure)
			}, syscall.SIGUSR1, syscall.SIGUSR2)
			// The first handler is still parked when the second starts.
			for _, sig := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGUSR2} {
				raise(t, sig)
				if got, err := entered.Get(); got != sig {
					t.Fatalf("handled %v, %v; want %v", got, err, sig)
				}
			}
			stop()
			stop()
			proceed.Set()
			for range 2 {
				got, _ := reported.Get()
				wantError(t, got, failure)
			}

			waiter := parked(t, func() error { _, err := osshim.WaitSignal(syscall.SIGUSR1); return err })
			raise(t, syscall.SIGUSR1)
			check(t, outcome(t, waiter))
			if entered.Len() > 0 {
				t.Error("a handler ran after stop")
			}
			// Never started and never stopped: the leak check sees that shutdown removes it.
			osshim.HandleSignal(func(os.Signal) error { return nil }, syscall.SIGUSR1)
		}, append(opts, hub.WithErrorHandler(func(err error) { _ = reported.Put(err) }))...)
	})
}

func TestNotifyKeepsSignalsBetweenWaits(t *testing.T) {
	if !testkit.InChild(t) {
		return
	}
	hubtest.Run(t, func() {
		signals := osshim.Notify(syscall.SIGUSR1)
		wait := func() error { _, err := signals.Wait(); return err }
		wantError(t, greenlet.Timeout(brief, wait), greenlet.ErrTimeout)
		raise(t, syscall.SIGUSR1)
		check(t, wait())
		waiter := parked(t, wait)
		signals.Stop()
		wantError(t, outcome(t, waiter), os.ErrClosed)
	})
}

func TestFloodOfOneSignalHidesNoOther(t *testing.T) {
	if !testkit.InChild(t) {
		return
	}
	unread, witness := osshim.Notify(syscall.SIGUSR1, syscall.SIGUSR2), osshim.Notify(syscall.SIGUSR1, syscall.SIGUSR2)
	defer witness.Stop()
	for _, sig := range append(slices.Repeat([]syscall.Signal{syscall.SIGUSR1}, 100), syscall.SIGUSR2) {
		raise(t, sig)
		_, err := witness.Wait()
		check(t, err)
	}
	unread.Stop()
	var last os.Signal
	for sig, err := unread.Wait(); err == nil; sig, err = unread.Wait() {
		last = sig
	}
	if last != syscall.SIGUSR2 {
		t.Errorf("the last signal kept is %v", last)
	}
}

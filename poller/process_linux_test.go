package poller_test

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/poller"
)

func TestSignalsAtOneKilohertz(t *testing.T) {
	if !testkit.InChild(t) {
		return
	}
	eachBackend(t, func(t *testing.T, p *poller.Poller) {
		// A signal sent to the process would seldom land on the thread that waits.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		thread := unix.Gettid()
		var stop atomic.Bool
		var sender sync.WaitGroup
		sender.Go(func() {
			for ; !stop.Load(); time.Sleep(time.Millisecond) {
				if err := unix.Tgkill(os.Getpid(), thread, unix.SIGURG); err != nil {
					t.Error(err)
				}
			}
		})
		defer sender.Wait()
		defer stop.Store(true)

		// Restarting with the full timeout after each signal would never end.
		waits := sleep(t, p, 100*time.Millisecond)
		for p.Backend() == poller.Poll && waits == 1 { // until a signal has certainly hit
			waits = sleep(t, p, 100*time.Millisecond)
		}

		a, b := socketPair(t)
		watch(t, p, a, 1, poller.Readable)
		sent := make(chan error, 1)
		time.AfterFunc(20*time.Millisecond, func() {
			_, err := unix.Write(b.fd, []byte("x"))
			sent <- err
		})
		expect(t, p, 1, poller.Readable)
		must(t, <-sent)
	})
}

func TestNewOutOfDescriptorsLeaksNone(t *testing.T) {
	if !testkit.InChild(t) {
		return
	}
	eachBackend(t, func(t *testing.T, first *poller.Poller) {
		var original unix.Rlimit
		must(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &original))
		defer func() { must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &original)) }()

		before := len(openDescriptors())
		for limit := (unix.Rlimit{Max: original.Max}); ; limit.Cur++ { // fails at each step of New in turn
			must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit))
			p, err := poller.New(first.Backend())
			if err == nil {
				must(t, p.Close())
				return
			}
			if open := len(openDescriptors()); !errors.Is(err, unix.EMFILE) || open != before {
				t.Fatalf("limit %d: %v, with %d descriptors leaked", limit.Cur, err, open-before)
			}
		}
	})
}

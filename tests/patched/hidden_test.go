//go:build linux

package patched

import (
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/internal/transport/pollfd"
	"github.com/greenhub/greenhub/timeshim"
)

// The library hides a greenlet while it waits for another thread. Both sides must come
// out of that as they went in: with one too few, a switch passes the baton twice.
func TestCloseThatWaitsForAnotherHubLeavesBothAbleToSwitch(t *testing.T) {
	needPatch(t)
	fd := pollfd.New(must(syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_NONBLOCK, 0)))
	stillSwitches := func() {
		equal(t, "a shim switches", switches(func() { check(timeshim.Sleep(moment)) }), true)
		equal(t, "a native wait switches", switches(func() { time.Sleep(moment) }), true)
	}
	inFlight := make(chan struct{})
	var closer sync.WaitGroup
	closer.Go(func() {
		<-inFlight
		run(t, func() {
			check(fd.Close())
			stillSwitches()
		})
	})
	run(t, func() {
		check(fd.Inspect(func(int) error {
			close(inFlight)
			for fd.SetDeadline(pollfd.Read, time.Time{}) == nil { // until Close is waiting
				runtime.Gosched()
			}
			return nil
		}))
		stillSwitches()
	})
	closer.Wait()
}

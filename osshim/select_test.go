//go:build unix

package osshim_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/osshim"
)

func TestSelectReportsWhatIsReady(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		quiet, quietW := blockingPipe(t)
		busy, busyW := blockingPipe(t)
		watches := []osshim.Watch{{FD: quiet.Fd(), Read: true}, {FD: busy.Fd(), Read: true}}
		var ready []osshim.Watch
		selectBoth := func() (err error) { ready, err = osshim.Select(watches...); return err }
		wantError(t, greenlet.Timeout(brief, selectBoth), greenlet.ErrTimeout)

		selector := parked(t, selectBoth)
		rival := parked(t, func() error { return osshim.WaitReadable(busy.Fd()) })
		write(t, busyW, "x")
		check(t, outcome(t, selector))
		check(t, outcome(t, rival))
		if !slices.Equal(ready, watches[1:]) {
			t.Fatalf("ready = %v, want %v", ready, watches[1:])
		}

		check(t, quietW.Close())
		check(t, selectBoth())
		if !slices.Equal(ready, watches) {
			t.Fatalf("with end of file and unread data, ready = %v, want %v", ready, watches)
		}
	})
}

func TestWaitWritable(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		r, w := blockingPipe(t)
		fd := w.Fd()
		check(t, syscall.SetNonblock(int(fd), true))
		buf := make([]byte, 1<<20)
		for err := error(nil); err == nil; {
			_, err = syscall.Write(int(fd), buf)
		}
		writer := parked(t, func() error { return osshim.WaitWritable(fd) })
		_, err := r.Read(buf)
		check(t, err)
		check(t, outcome(t, writer))
	})
}

func TestSelectRefusesBadInput(t *testing.T) {
	r, _ := blockingPipe(t)
	if _, err := osshim.Select(); err == nil {
		t.Error("Select accepted no watches")
	}
	if _, err := osshim.Select(osshim.Watch{FD: r.Fd()}); err == nil {
		t.Error("Select accepted a watch with no direction")
	}
	fd := r.Fd()
	check(t, r.Close())
	wantError(t, osshim.WaitReadable(fd), syscall.EBADF)
	wantError(t, osshim.WaitReadable(r.Fd()), syscall.EBADF)
}

func TestManyWaitersOnOneDescriptor(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		r, w := blockingPipe(t)
		fd := r.Fd()
		waiters := make([]*greenlet.Greenlet, 300)
		for i := range waiters {
			waiters[i] = greenlet.Spawn(func() error {
				if err := osshim.WaitReadable(fd); err != nil {
					return err
				}
				_, err := unix.Read(int(fd), make([]byte, 1)) // in a patched build, r.Read would switch first
				return err
			})
		}
		check(t, greenlet.Yield())
		check(t, greenlet.KillAll(waiters[0]))

		before := hub.Current().Stats().Switches
		for _, waiter := range waiters[1:200] {
			write(t, w, "x")
			check(t, waiter.Join())
		}
		if got := hub.Current().Stats().Switches - before; got > 10*200 {
			t.Errorf("199 bytes cost %d switches", got)
		}

		write(t, w, strings.Repeat("x", 100)) // one event for all the rest
		for _, waiter := range waiters[200:] {
			check(t, waiter.Join())
		}
	})
}

func TestWaitOnAReusedNumber(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		old, _ := blockingPipe(t)
		r, w := blockingPipe(t)
		fd := old.Fd()
		wait := func() error { return osshim.WaitReadable(fd) }
		forgotten := parked(t, wait)
		check(t, unix.Dup2(int(r.Fd()), int(fd)))
		waiter := parked(t, wait)
		write(t, w, "x")
		check(t, outcome(t, waiter))
		check(t, outcome(t, forgotten))
	})
}

//go:build unix

package server_test

import (
	"net"
	"os"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/timeshim"
)

// scriptedListener takes its results from a function.
type scriptedListener struct {
	net.Listener
	accept func() (net.Conn, error)
}

func (l scriptedListener) Accept() (net.Conn, error) { return l.accept() }

func TestBackoffSchedule(t *testing.T) {
	var got reports
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		got = nil
		var times []int64
		l := scriptedListener{listen(), func() (net.Conn, error) {
			times = append(times, clock.Elapsed().Milliseconds())
			if clock.Elapsed() > 25*time.Second {
				return nil, syscall.EBADF
			}
			return nil, os.NewSyscallError("accept", syscall.EMFILE)
		}}
		wantError(t, "Serve", (&server.Stream{Handler: echo}).Serve(l), syscall.EBADF)
		if want := []int64{0, 10, 30, 70, 150, 310, 630, 1270, 2270, 3270}; !slices.Equal(times[:len(want)], want) {
			t.Errorf("accepted at %v ms, want %v first", times, want)
		}
		wantEqual(t, "reports in 25 s", len(got), 3)
	}, got.option())
}

func TestBacklogDrainsAfterDescriptorsRunOut(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("macOS drops the client that accept has no descriptor for")
	}
	if !testkit.InChild(t) {
		return
	}
	var got reports
	testkit.Run(t, func(t *testing.T) {
		got = nil
		l := listen()
		var clients []net.Conn
		for range 100 {
			clients = append(clients, dial(t, l.Addr().String()))
		}
		release := exhaustDescriptors(t)
		attempts := 0
		counted := scriptedListener{l, func() (net.Conn, error) { attempts++; return l.Accept() }}
		start := time.Now()
		greenlet.Spawn(func() error {
			return (&server.Stream{Handler: func(c net.Conn) error { send(c, "served"); return nil }, Limit: 4}).Serve(counted)
		})
		until(t, "a report", func() bool { return len(got) > 0 })
		must(0, timeshim.Sleep(50*time.Millisecond))
		if most := 1 + int(time.Since(start)/(10*time.Millisecond)); attempts > most {
			t.Errorf("%d attempts to accept, want at most %d", attempts, most)
		}

		release() // no client dials again, so no event announces this
		for _, c := range clients {
			expect(t, c, "served")
		}
		wantEqual(t, "reports", len(got), 1)
		wantError(t, "report", got[0], syscall.EMFILE)
	}, got.option())
}

// exhaustDescriptors lowers the process's limit and takes every descriptor left under it.
func exhaustDescriptors(t *testing.T) (release func()) {
	var limit syscall.Rlimit
	must(0, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	t.Cleanup(func() { must(0, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) })
	lowered := limit
	lowered.Cur = 160
	must(0, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &lowered))
	var taken []int
	for fd, err := syscall.Dup(1); err == nil; fd, err = syscall.Dup(1) {
		taken = append(taken, fd)
	}
	return func() {
		for _, fd := range taken {
			must(0, syscall.Close(fd))
		}
	}
}

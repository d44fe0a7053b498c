//go:build linux

package patched

import (
	"net"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/sched/cancel"
)

// The hub cannot ring the timer while the greenlet computes.
func TestRequestIsRefusedByTheClock(t *testing.T) {
	green(t, func() {
		near, far := connected(t)
		must(far.Write([]byte{1}))
		must(near.Write([]byte{1}))
		must(near.Read(make([]byte, 1)))
		path := filepath.Join(t.TempDir(), "socket")
		l := must(net.Listen("unix", path))
		defer l.Close()
		for name, start := range map[string]func() error{
			"Write":                     func() error { _, err := near.Write([]byte{1}); return err },
			"a Dial that need not wait": func() error { _, err := net.Dial("unix", path); return err },
		} {
			err := greenlet.Timeout(moment, func() error {
				for began := time.Now(); time.Since(began) <= moment; { //nolint:revive // it computes
				}
				return start()
			})
			t.Log(name)
			matches(t, err, greenlet.ErrTimeout)
		}
	})
}

// A pool takes a connection for broken if it cannot peek at it.
func TestPeeksGoThroughUpToALimit(t *testing.T) {
	green(t, func() {
		near, _ := connected(t)
		raw := must(near.(syscall.Conn).SyscallConn())
		peeks := 0
		peek := func() error { return raw.Read(func(uintptr) bool { peeks++; return true }) }
		matches(t, killed(untilFailure(peek)), greenlet.ErrKilled)
		equal(t, "peeks", peeks, cancel.AllowedCalls)
	})
}

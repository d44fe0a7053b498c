//go:build linux && amd64 && !race && !msan && !asan

package netshim_test

import (
	"net"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/poller"
)

func stackBytes() int {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.StackInuse)
}

// Stacks double, so a mean below 2.5 KiB says that most are still 2 KiB. A few grow
// when an allocation takes the runtime's slow path.
func TestIdleConnectionKeepsTheSmallestStack(t *testing.T) {
	if native.Patch != nil || testing.CoverMode() != "" {
		t.Skip("frames are larger in this build")
	}
	const conns, limit = 400, 2560
	buf := make([]byte, 64)
	for name, await := range map[string]func(net.Conn) error{
		"Read":         func(c net.Conn) error { _, err := c.Read(buf); return err },
		"WaitReadable": netshim.WaitReadable,
		"a pooled echo": func(c net.Conn) error {
			defer c.Close()
			for netshim.WaitReadable(c) == nil {
				n, err := c.Read(buf)
				if err == nil {
					_, err = c.Write(buf[:n])
				}
				if err != nil {
					return err
				}
			}
			return nil
		},
	} {
		for batonName, baton := range map[string]hub.Baton{"channel": hub.ChannelBaton, "coroutine": hub.CoroutineBaton} {
			t.Run(name+"/"+batonName, func(t *testing.T) {
				if !testkit.InChild(t) { // collections change the size that stacks start with
					return
				}
				debug.SetGCPercent(-1)
				hubtest.Run(t, func() {
					l := listenOn(t, "tcp")
					var accepted []net.Conn
					for range conns {
						dialTo(t, l)
						accepted = append(accepted, acceptFrom(t, l))
					}
					before := stackBytes()
					for _, c := range accepted {
						defer greenlet.Spawn(func() error { return await(c) }).Kill()
					}
					noError(t, greenlet.WaitIdle())
					if each := (stackBytes() - before) / conns; each > limit {
						t.Errorf("a parked greenlet has %d bytes of stack, want at most %d", each, limit)
					}
				}, hub.WithBaton(baton), hub.WithPoller(poller.Epoll))
			})
		}
	}
}

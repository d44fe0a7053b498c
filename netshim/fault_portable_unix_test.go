//go:build unix

package netshim_test

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/matrix"
	"github.com/greenhub/greenhub/netshim"
)

// These are the cases of fault_portable_test.go that need descriptors or Unix sockets.

func TestKeepAlivePeriodLeavesProbesOn(t *testing.T) {
	matrix.Run(t, func(t *testing.T) {
		original, _ := connPair(t, "tcp")
		c := opened(netshim.FileConn(opened(original.(*netshim.TCPConn).File())(t)))(t).(*netshim.TCPConn)
		noError(t, c.SetKeepAlivePeriod(patience))
		onDescriptor(t, c, func(fd int) error {
			on, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_KEEPALIVE)
			if on == 0 {
				t.Error("probes are off")
			}
			return err
		})
	})
}

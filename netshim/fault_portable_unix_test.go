//go:build unix

package netshim_test

import (
	"bytes"
	"io"
	"net"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/matrix"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/timeshim"
)

// These are the cases of fault_portable_test.go that need descriptors or Unix sockets.

func TestCloseInsideControlClosesAfterIt(t *testing.T) {
	onKernelStreams(t, func(t *testing.T, network string) {
		c, peer := connPair(t, network)
		onDescriptor(t, c, func(fd int) error {
			noError(t, c.Close())
			return errOf(unix.Getsockname(fd))
		})
		errorIs(t, "the peer", readByte(peer), io.EOF)
	})
}

func TestClosingAListenerResetsWhomNobodyAccepted(t *testing.T) {
	matrix.Run(t, func(t *testing.T) {
		l := listenOn(t, "tcp")
		errorIs(t, "Accept", greenlet.Timeout(moment, func() error { return errOf(l.Accept()) }), hub.ErrTimeout)
		c := dialTo(t, l)
		noError(t, timeshim.Sleep(moment))
		noError(t, l.Close())
		errorIs(t, "Read", readByte(c), syscall.ECONNRESET)
	})
}

// Package exec calls Fd on what it gives a child. A socket left blocking could never be closed
// under a Read.
func TestFdOfAFileLeavesTheSocketNonBlocking(t *testing.T) {
	matrix.Run(t, func(t *testing.T) {
		l := listenOn(t, "tcp").(*netshim.TCPListener)
		flags, err := unix.FcntlInt(opened(l.File())(t).Fd(), unix.F_GETFL, 0)
		if err != nil || flags&unix.O_NONBLOCK == 0 {
			t.Errorf("flags %#x, %v", flags, err)
		}
	})
}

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

func unixgramSocket(t *testing.T) net.PacketConn {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("other systems have small datagrams, and drop them rather than wait")
	}
	return opened(netshim.ListenPacket("unixgram", freeAddress(t, "unixgram")))(t)
}

func TestLargeUnixDatagramArrivesWhole(t *testing.T) {
	matrix.Run(t, func(t *testing.T) {
		c, want := unixgramSocket(t), flood[:150<<10]
		noError(t, errOf(c.WriteTo(want, c.LocalAddr())))
		noError(t, netshim.WaitReadable(c.(net.Conn)))
		got := make([]byte, len(flood))
		if n, _, err := c.ReadFrom(got); err != nil || !bytes.Equal(got[:n], want) {
			t.Errorf("read %d of %d bytes, %v", n, len(want), err)
		}
	})
}

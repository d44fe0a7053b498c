//go:build unix

package netshim_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/timeshim"
)

// These are the cases of fault_portable_test.go that need descriptors or Unix sockets.

// stuff writes behind c's back until the system takes no more, and returns how much that was. c is
// a Unix socket, whose buffers do not grow.
func stuff(t *testing.T, c net.Conn) (sent int) {
	t.Helper()
	onDescriptor(t, c, func(fd int) error {
		for {
			n, err := unix.Write(fd, flood[sent:])
			if errors.Is(err, unix.EAGAIN) {
				return nil
			} else if err != nil {
				return err
			}
			sent += n
		}
	})
	return sent
}

// A program may exit after a Write that succeeded, so the system must have the data by then.
func TestSmallWriteThatIsStuckDoesNotSucceed(t *testing.T) {
	for name, end := range map[string]struct {
		do   func(c net.Conn, writer pendingCall) error
		want error
	}{
		"kill":       {func(_ net.Conn, writer pendingCall) error { writer.Kill(); return nil }, hub.ErrKilled},
		"deadline":   {func(c net.Conn, _ pendingCall) error { return c.SetWriteDeadline(longAgo) }, os.ErrDeadlineExceeded},
		"Close":      {func(c net.Conn, _ pendingCall) error { return c.Close() }, net.ErrClosed},
		"CloseWrite": {func(c net.Conn, _ pendingCall) error { return shutWrite(c) }, syscall.EPIPE},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T) {
				if name == "CloseWrite" && testkit.HasPoller() {
					t.Skip("Linux does not report a full Unix socket writable when it is shut down")
				}
				c, peer := connPair(t, "unix")
				sent := stuff(t, c)
				writer := parkCall(t, func() error {
					n, err := c.Write(flood[sent : sent+100])
					sent += n
					return err
				})
				noError(t, end.do(c, writer))
				errorIs(t, "Write", writer.outcome(t), end.want)
				_ = c.Close() // one case has closed it
				expectUntilEOF(t, peer, flood[:sent])
			})
		})
	}
}

func TestRawWriteComesAfterWhatWasCounted(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		c, peer := connPair(t, "unix")
		sent := fill(t, c)
		arrived := 0
		writer := startCall(func() error {
			return rawOf(t, c).Write(func(uintptr) bool {
				onDescriptor(t, peer, func(fd int) (err error) {
					arrived, _, err = unix.Recvfrom(fd, make([]byte, len(flood)), unix.MSG_PEEK)
					return err
				})
				return true
			})
		})
		noError(t, timeshim.Sleep(moment)) // A callback that comes too early has this long to run.
		if writer.Dead() && arrived != sent {
			t.Errorf("the callback could write when only %d of %d bytes had gone", arrived, sent)
		}
		writer.Kill()
		noError(t, c.Close())
		expectUntilEOF(t, peer, flood[:sent])
	})
}

func TestResetReachesTheReaderAfterAnInterruptedWrite(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		for _, readerWaits := range []bool{false, true, true, true} {
			c, peer := connPair(t, "tcp")
			fill(t, c)
			read := func() error { return readByte(c) }
			var reader pendingCall
			if readerWaits {
				reader = parkCall(t, read)
				resetConn(t, peer)
			} else {
				resetConn(t, peer)
				awaitNetCallsOf(t, goroutineName()) // The interrupted write hears of the reset first.
				reader = startCall(read)
			}
			errorIs(t, "Read", reader.outcome(t), syscall.ECONNRESET)
		}
	}, losingWrites(t))
}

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
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		l := listenOn(t, "tcp")
		errorIs(t, "Accept", greenlet.Timeout(moment, func() error { return errOf(l.Accept()) }), hub.ErrTimeout)
		c := dialTo(t, l)
		awaitNetCallsOf(t, goroutineName())
		noError(t, l.Close())
		errorIs(t, "Read", readByte(c), syscall.ECONNRESET)
	})
}

// Package exec calls Fd on what it gives a child. A socket left blocking could never be closed
// under a Read.
func TestFdOfAFileLeavesTheSocketNonBlocking(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		l := listenOn(t, "tcp").(*netshim.TCPListener)
		flags, err := unix.FcntlInt(opened(l.File())(t).Fd(), unix.F_GETFL, 0)
		if err != nil || flags&unix.O_NONBLOCK == 0 {
			t.Errorf("flags %#x, %v", flags, err)
		}
	})
}

func TestKeepAlivePeriodLeavesProbesOn(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		original, _ := connPair(t, "tcp")
		c := opened(netshim.FileConn(opened(original.(*netshim.TCPConn).File())(t)))(t).(*netshim.TCPConn)
		noError(t, c.SetKeepAlivePeriod(waitLimit))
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

// jam sends datagrams to deaf until one has to wait, and counts those that succeed.
func jam(t *testing.T, sender, deaf net.PacketConn) (pendingCall, *int) {
	t.Helper()
	sent := 0
	writer := startCall(func() error {
		for ; ; sent++ {
			if _, err := sender.WriteTo([]byte("x"), deaf.LocalAddr()); err != nil {
				return err
			}
		}
	})
	for before := -1; sent == 0 || sent > before; {
		before = sent
		noError(t, timeshim.Sleep(5*moment))
	}
	return writer, &sent
}

func TestCloseUnderADatagramFreesTheSocketAtOnce(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		sender := unixgramSocket(t)
		number := descriptorOf(t, sender)
		writer, _ := jam(t, sender, unixgramSocket(t))
		noError(t, sender.Close())
		if isOpen(number) {
			t.Error("the descriptor is still open")
		}
		errorIs(t, "WriteTo", writer.outcome(t), net.ErrClosed)
	})
}

func TestInterruptedDatagramIsNotSent(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		sender, deaf := unixgramSocket(t), unixgramSocket(t)
		writer, sent := jam(t, sender, deaf)
		writer.Kill()
		errorIs(t, "WriteTo", writer.outcome(t), hub.ErrKilled)
		for range *sent {
			expectText(t, deaf.(net.Conn), "x")
		}
		noError(t, errOf(sender.WriteTo([]byte("y"), deaf.LocalAddr())))
		expectText(t, deaf.(net.Conn), "y")
	})
}

func TestLargeUnixDatagramArrivesWhole(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		c, want := unixgramSocket(t), flood[:150<<10]
		noError(t, errOf(c.WriteTo(want, c.LocalAddr())))
		noError(t, netshim.WaitReadable(c.(net.Conn)))
		got := make([]byte, len(flood))
		if n, _, err := c.ReadFrom(got); err != nil || !bytes.Equal(got[:n], want) {
			t.Errorf("read %d of %d bytes, %v", n, len(want), err)
		}
	})
}

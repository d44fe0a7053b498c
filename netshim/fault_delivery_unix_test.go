//go:build unix

package netshim_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/poller"
	"github.com/greenhub/greenhub/timeshim"
)

// runPortable runs main in a hub with no poller, and also returns what its error handler got.
func runPortable(main func() error) (reports []error, err error) {
	collect := hub.WithErrorHandler(func(err error) { reports = append(reports, err) })
	err = hub.Run(main, hub.WithPoller(poller.None), collect)
	return reports, err
}

func reportedOnce(t *testing.T, reports []error, want ...error) {
	t.Helper()
	for _, cause := range want {
		if len(reports) == 1 && errors.Is(reports[0], cause) {
			return
		}
	}
	t.Errorf("the error handler got %v, want one of %v", reports, want)
}

// inCallback runs fn as a callback of the caller's hub.
func inCallback(t *testing.T, fn func() error) {
	t.Helper()
	err := errors.New("the callback did not run")
	hub.Microtask(func() { err = fn() })
	noError(t, greenlet.Yield())
	noError(t, err)
}

// strand leaves a portable Unix socket with counted bytes that the system has no room for, and returns
// how much the peer is owed. fill cannot promise that: it takes a slow goroutine for a full buffer.
func strand(t *testing.T, c net.Conn) (sent int) {
	t.Helper()
	sent = stuff(t, c)
	writer := parkCall(t, func() error {
		n, err := c.Write(flood[sent:])
		sent += n
		return err
	})
	writer.Kill()
	errorIs(t, "Write", writer.outcome(t), hub.ErrKilled)
	return sent
}

func TestRunWaitsForWhatWriteCounted(t *testing.T) {
	t.Parallel()
	for _, hangUp := range []func(net.Conn) error{shutWrite, net.Conn.Close} {
		var sent int
		var got []byte
		reports, err := runPortable(func() error {
			c, peer := connPair(t, "unix")
			sent = strand(t, c)
			greenlet.Spawn(func() error {
				_ = timeshim.Sleep(waitLimit) // The kill at main's return ends this.
				return greenlet.Shield(func() (err error) {
					got, err = io.ReadAll(peer)
					return err
				})
			})
			return errors.Join(greenlet.Yield(), hangUp(c))
		})
		if err != nil || reports != nil || !bytes.Equal(got, flood[:sent]) {
			t.Errorf("%d of %d bytes arrived; Run gave %v and reported %v", len(got), sent, err, reports)
		}
	}
}

func TestLateFailureIsReported(t *testing.T) {
	t.Parallel()
	for _, then := range []func(net.Conn) error{func(net.Conn) error { return nil }, shutWrite, net.Conn.Close} {
		reports, err := runPortable(func() error {
			c, peer := connPair(t, "unix")
			strand(t, c)
			return errors.Join(then(c), peer.Close())
		})
		noError(t, err)
		reportedOnce(t, reports, syscall.EPIPE, syscall.ECONNRESET, syscall.ENOTCONN)
	}
}

func TestFailedDatagramFromACallbackIsReported(t *testing.T) {
	t.Parallel()
	var returned error
	reports, err := runPortable(func() error {
		c, _ := udpSocketAt(t, "127.0.0.1:0")
		inCallback(t, func() error {
			_, returned = c.WriteTo(flood[:1<<16], c.LocalAddr())
			return nil
		})
		return nil
	})
	noError(t, err)
	if returned != nil { // on rare occasions the send is over before its call, which then has the failure
		reports = append(reports, returned)
	}
	reportedOnce(t, reports, syscall.EMSGSIZE)
}

func TestCloseWriteFollowsACallbacksMessage(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("not every system has unixpacket")
	}
	testkit.Run(t, func(t *testing.T) {
		c, peer := connPair(t, "unixpacket")
		inCallback(t, func() error { return errors.Join(errOf(c.Write([]byte("last"))), shutWrite(c)) })
		expectText(t, peer, "last")
		errorIs(t, "Read", readByte(peer), io.EOF)
	})
}

func TestRunWaitsForACallbacksLingeringClose(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems do not linger on a non-blocking socket")
	}
	var peerReads atomic.Bool
	reports, err := runPortable(func() error {
		c, peer := connPair(t, "tcp")
		stuff(t, c)
		noError(t, c.(*netshim.TCPConn).SetLinger(2))
		inCallback(t, c.Close)
		time.AfterFunc(25*moment, func() {
			peerReads.Store(true)
			_, _ = io.Copy(io.Discard, peer) // ends with the connection
		})
		return nil
	})
	if err != nil || reports != nil || !peerReads.Load() {
		t.Errorf("Run gave %v and reported %v; the peer had begun to read: %v", err, reports, peerReads.Load())
	}
}

func TestTLSCloseInACallbackDeliversWhatWasCounted(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		client, server := tlsPair(t)
		defer server.Close()
		sent := clog(t, client)
		inCallback(t, client.Close)
		expectUntilEOF(t, server, flood[:sent])
	})
}

func TestReadAfterCloseReadGetsWhatHadArrived(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("other systems discard it")
	}
	testkit.Run(t, func(t *testing.T) {
		c, peer := connPair(t, "unix")
		sendText(t, peer, "early")
		noError(t, c.(*netshim.UnixConn).CloseRead())
		expectUntilEOF(t, c, []byte("early"))
	})
}

func TestWaitReadableCutsNoUnixDatagram(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		c, want := unixgramSocket(t), flood[:300<<10]
		noError(t, c.(*netshim.UnixConn).SetWriteBuffer(1<<20))
		if _, err := c.WriteTo(want, c.LocalAddr()); errors.Is(err, unix.EMSGSIZE) {
			t.Skip("this system's limit is lower")
		} else {
			noError(t, err)
		}
		noError(t, netshim.WaitReadable(c.(net.Conn)))
		got := make([]byte, len(flood))
		if n, _, err := c.ReadFrom(got); err != nil || !bytes.Equal(got[:n], want) {
			t.Errorf("read %d of %d bytes, %v", n, len(want), err)
		}
	})
}

func TestWriteThatSucceedsIsNotCutShort(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		c, _ := connPair(t, "unix")
		for range 10 {
			var failure error
			expired, err := greenlet.MoveOnAfter(200*time.Microsecond, func() error {
				// Use the time up while the write is on its goroutine.
				hub.Microtask(func() { time.Sleep(time.Millisecond) })
				failure = errOf(c.Write([]byte("x")))
				return failure
			})
			if err != nil || expired != (failure != nil) {
				t.Fatalf("Write gave %v, and MoveOnAfter %v, %v", failure, expired, err)
			}
		}
	})
}

package netshim_test

import (
	"errors"
	"io"
	"net"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
)

// These hold on every back end, but are hardest without a poller, where a goroutine is still
// reading or writing after its caller has gone.

// fill writes flood until c takes no more, and returns how much Write counted.
func fill(t *testing.T, c net.Conn) (sent int) {
	t.Helper()
	for stalled := false; !stalled; {
		before := sent
		errorIs(t, "Write", greenlet.Timeout(moment, func() error {
			n, err := c.Write(flood[sent:])
			sent += n
			return err
		}), hub.ErrTimeout)
		stalled = sent == before
	}
	return sent
}

func TestWhatAnInterruptedWriteCountedComesBeforeTheEnd(t *testing.T) {
	t.Parallel()
	onStreams(t, func(t *testing.T, network string) {
		for _, hangUp := range []func(net.Conn) error{shutWrite, net.Conn.Close} {
			c, peer := connPair(t, network)
			sent := fill(t, c)
			noError(t, hangUp(c))
			expectUntilEOF(t, peer, flood[:sent])
		}
	})
}

// TestMain's leak check sees a goroutine that goes on waiting for the other end to read.
func TestBothEndsCloseWithFullBuffers(t *testing.T) {
	t.Parallel()
	onStreams(t, func(t *testing.T, network string) {
		c, peer := connPair(t, network)
		fill(t, c)
		fill(t, peer)
		noError(t, errors.Join(c.Close(), peer.Close()))
	}, losingWrites(t))
}

func TestPollingWithAZeroTimeoutGetsItsData(t *testing.T) {
	t.Parallel()
	onKernelStreams(t, func(t *testing.T, network string) {
		c, peer := connPair(t, network)
		sendText(t, peer, "x")
		noError(t, greenlet.Timeout(waitLimit, func() error {
			for {
				expired, err := greenlet.MoveOnAfter(0, func() error { return readByte(c) })
				if !expired || err != nil {
					return err
				}
			}
		}))
	})
}

func TestReadWorksLongAfterAnAbandonedOne(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		c, peer := connPair(t, "tcp")
		errorIs(t, "Read", greenlet.Timeout(moment, func() error { return readByte(c) }), hub.ErrTimeout)
		awaitNetCallsOf(t, goroutineName())
		reader := parkCall(t, func() error { expectText(t, c, "late"); return nil })
		sendText(t, peer, "late")
		noError(t, reader.outcome(t))
	})
}

func TestCloseReadEndsAParkedRead(t *testing.T) {
	t.Parallel()
	onStreams(t, func(t *testing.T, network string) {
		c, _ := connPair(t, network)
		reader := parkCall(t, func() error { return readByte(c) })
		noError(t, c.(interface{ CloseRead() error }).CloseRead())
		errorIs(t, "Read", reader.outcome(t), io.EOF)
	})
}

func TestWhatNeedsAPollerSaysSo(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		if testkit.HasPoller() {
			t.Skip("it has one")
		}
		c, _ := connPair(t, "tcp")
		errorIs(t, "raw Read", rawOf(t, c).Read(never), errors.ErrUnsupported)
		_, err := (&netshim.ListenConfig{ReusePort: true}).Listen(t.Context(), "tcp", "127.0.0.1:0")
		errorIs(t, "ReusePort", err, errors.ErrUnsupported)
	})
}

func TestFailedDatagramIsNotBlamedOnTheNext(t *testing.T) {
	t.Parallel()
	testkit.NeedNetwork(t, "udp")
	testkit.Run(t, func(t *testing.T) {
		c, _ := udpSocketAt(t, "127.0.0.1:0")
		tooLong := func() error { return errOf(c.WriteTo(flood[:1<<16], c.LocalAddr())) }
		hub.Microtask(func() { _ = tooLong() }) // without a poller it cannot wait to hear
		noError(t, greenlet.Yield())
		noError(t, errOf(c.WriteTo([]byte("first"), c.LocalAddr())))
		expectText(t, c, "first")
		killed := startCall(tooLong)
		noError(t, greenlet.Yield())
		killed.Kill()
		if killed.outcome(t) == nil {
			t.Error("sending too much succeeded")
		}
		noError(t, errOf(c.WriteTo([]byte("next"), c.LocalAddr())))
		expectText(t, c, "next")
	}, losingWrites(t))
}

func TestHalfCloseReachesTheReaderAfterAnInterruptedWrite(t *testing.T) {
	t.Parallel()
	onStreams(t, func(t *testing.T, network string) {
		c, peer := connPair(t, network)
		sent := fill(t, c)
		noError(t, shutWrite(peer))
		errorIs(t, "Read", startCall(func() error { return readByte(c) }).outcome(t), io.EOF)
		noError(t, c.Close())
		expectUntilEOF(t, peer, flood[:sent])
	})
}

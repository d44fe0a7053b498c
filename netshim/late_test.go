package netshim_test

import (
	"bytes"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/world"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
)

// onFakeClocks runs body on each transport, with and without TLS. c's read deadline is a
// second away, and stayBusy passes it without a switch.
func onFakeClocks(t *testing.T, body func(t *testing.T, c, peer net.Conn, stayBusy func())) {
	t.Helper()
	for network, opts := range map[string][]hub.Option{"machine": nil, "simulated": {inMemory()}} {
		for layer, secure := range map[string]bool{"plain": false, "TLS": true} {
			t.Run(network+"/"+layer, func(t *testing.T) {
				testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
					c, peer := connPair(t, "tcp")
					if secure {
						c, peer = secured(t, c, peer)
					}
					noError(t, c.SetReadDeadline(clock.Now().Add(time.Second)))
					body(t, c, peer, func() { clock.Advance(time.Minute) })
				}, opts...)
			})
		}
	}
}

// sendAndAwait sends data, and returns once c has heard of it.
func sendAndAwait(t *testing.T, c, peer net.Conn, data []byte) {
	t.Helper()
	noError(t, errOf(peer.Write(data)))
	noError(t, shutWrite(peer))
	if secure, ok := peer.(*netshim.TLSConn); ok {
		noError(t, shutWrite(secure.NetConn()))
	}
	noError(t, netshim.WaitHangup(c))
}

// readInPieces is io.ReadAll with a small buffer.
func readInPieces(c net.Conn) ([]byte, error) {
	var got bytes.Buffer
	_, err := io.CopyBuffer(struct{ io.Writer }{&got}, struct{ io.Reader }{c}, make([]byte, 100))
	return got.Bytes(), err
}

func TestAllThatArrivedBeforeTheDeadlineIsRead(t *testing.T) {
	onFakeClocks(t, func(t *testing.T, c, peer net.Conn, stayBusy func()) {
		reply := flood[:20<<10]
		sendAndAwait(t, c, peer, reply)
		stayBusy()
		noError(t, netshim.WaitReadable(c))
		got, err := readInPieces(c)
		if err != nil || !bytes.Equal(got, reply) {
			t.Errorf("read %d bytes, %v; want all %d and the end", len(got), err, len(reply))
		}
	})
}

func TestReaderThatWasParkedWhileTheHubWasBusyGetsTheWholeReply(t *testing.T) {
	needPromptWrites(t)
	onFakeClocks(t, func(t *testing.T, c, peer net.Conn, stayBusy func()) {
		if world.Network(core.Current()) != nil {
			t.Skip("nothing arrives while a simulated hub is busy")
		}
		reply := flood[:1000]
		var readersGoroutine string
		reader := parkCall(t, func() error {
			readersGoroutine = goroutineName()
			for range len(reply) {
				if err := readByte(c); err != nil {
					return err
				}
			}
			return nil
		})
		noError(t, errOf(peer.Write(reply)))
		if testkit.HasPoller() {
			awaitArrival(t, c)
		} else {
			awaitNetCallsOf(t, readersGoroutine)
		}
		stayBusy()
		noError(t, reader.outcome(t))
		errorIs(t, "the Read after the reply", readByte(c), os.ErrDeadlineExceeded)
	})
}

func TestDeadlineEndsAPeerThatKeepsSending(t *testing.T) {
	onFakeClocks(t, func(t *testing.T, c, peer net.Conn, stayBusy func()) {
		piece := flood[:1000]
		noError(t, errOf(peer.Write(piece)))
		noError(t, netshim.WaitReadable(c))
		stayBusy()
		for range 100 {
			noError(t, errOf(peer.Write(piece)))
			if _, err := io.ReadFull(c, make([]byte, len(piece))); err != nil {
				errorIs(t, "Read", err, os.ErrDeadlineExceeded)
				return
			}
		}
		t.Error("the deadline ended nothing")
	})
}

func TestReadsGoOnFailingOnceOneHasTimedOut(t *testing.T) {
	onFakeClocks(t, func(t *testing.T, c, peer net.Conn, _ func()) {
		errorIs(t, "the first Read", readByte(c), os.ErrDeadlineExceeded)
		sendText(t, peer, "late")
		errorIs(t, "the next Read", readByte(c), os.ErrDeadlineExceeded)
		noError(t, c.SetReadDeadline(time.Time{}))
		expectText(t, c, "late")
	})
}

func TestDeadlineEndsAReadBesideAWatchForAHangup(t *testing.T) {
	onFakeClocks(t, func(t *testing.T, c, _ net.Conn, _ func()) {
		defer served(t, c).OnHangup(func() {})()
		errorIs(t, "Read", readByte(c), os.ErrDeadlineExceeded)
	})
}

func TestDeadlineSetInThePastFailsAReadWithDataWaiting(t *testing.T) {
	onFakeClocks(t, func(t *testing.T, c, peer net.Conn, _ func()) {
		sendText(t, peer, "waiting")
		noError(t, netshim.WaitReadable(c))
		noError(t, c.SetReadDeadline(longAgo))
		errorIs(t, "Read", readByte(c), os.ErrDeadlineExceeded)
	})
}

func TestDatagramsThatArrivedBeforeTheDeadlineAreRead(t *testing.T) {
	testkit.NeedNetwork(t, "udp")
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		const inTime, bufferSize = 10, 32 << 10
		c, at := udpSocketAt(t, "127.0.0.1:0")
		noError(t, c.SetReadBuffer(bufferSize))
		send := func() { noError(t, errOf(c.WriteToUDPAddrPort(nil, at))) }
		for range inTime {
			send()
		}
		noError(t, netshim.WaitReadable(c))
		noError(t, c.SetReadDeadline(clock.Now().Add(time.Second)))
		clock.Advance(time.Minute)
		for got := range bufferSize {
			if _, _, err := c.ReadFrom(make([]byte, 1)); err != nil {
				errorIs(t, "ReadFrom", err, os.ErrDeadlineExceeded)
				if got < inTime {
					t.Errorf("read %d datagrams, want the %d that came in time", got, inTime)
				}
				return
			}
			send()
		}
		t.Error("the deadline did not end a peer that keeps sending")
	})
}

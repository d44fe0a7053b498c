package netshim_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/timeshim"
)

func expectUntilEOF(t *testing.T, c net.Conn, want []byte) {
	t.Helper()
	buf := make([]byte, 64<<10)
	for offset := 0; ; {
		n, err := c.Read(buf)
		if !bytes.HasPrefix(want[offset:], buf[:n]) {
			t.Fatalf("the %d bytes at offset %d are not those sent", n, offset)
		}
		offset += n
		if errors.Is(err, io.EOF) && offset == len(want) {
			return
		}
		if err != nil {
			t.Fatalf("after %d of %d bytes: %v", offset, len(want), err)
		}
	}
}

func TestReadersAreServedInOrder(t *testing.T) {
	t.Parallel()
	onStreams(t, func(t *testing.T, network string) {
		c, peer := connPair(t, network)
		got := make([]byte, 3)
		var readers []pendingCall
		for i := range got {
			readers = append(readers, parkCall(t, func() error { return errOf(c.Read(got[i : i+1])) }))
		}
		sendText(t, peer, "abcd") // one event has to serve them all
		expectText(t, c, "d")
		for _, reader := range readers {
			noError(t, reader.outcome(t))
		}
		if string(got) != "abc" {
			t.Errorf("readers got %q, want abc", got)
		}
	})
}

func TestOneBurstServesEveryAcceptor(t *testing.T) {
	t.Parallel()
	onStreams(t, func(t *testing.T, network string) {
		l := listenOn(t, network)
		var acceptors []pendingCall
		for range 3 {
			acceptors = append(acceptors, parkCall(t, func() error { return acceptFrom(t, l).Close() }))
		}
		for range acceptors {
			dialTo(t, l)
		}
		for _, acceptor := range acceptors {
			noError(t, acceptor.outcome(t))
		}
	})
}

func TestLargeWritesDoNotInterleave(t *testing.T) {
	t.Parallel()
	want := slices.Concat(flood, flood[4:])
	onStreams(t, func(t *testing.T, network string) {
		c, peer := connPair(t, network)
		first := parkCall(t, func() error { return errOf(c.Write(flood)) })
		second := parkCall(t, func() error { return errOf(c.Write(flood[4:])) })
		reader := startCall(func() error { expectUntilEOF(t, peer, want); return nil })
		noError(t, first.outcome(t))
		noError(t, second.outcome(t))
		noError(t, c.Close())
		noError(t, reader.outcome(t))
	})
}

func TestHalfCloseDeliversEverythingAndTheReply(t *testing.T) {
	t.Parallel()
	onStreams(t, func(t *testing.T, network string) {
		client, server := connPair(t, network)
		request := flood
		sender := startCall(func() error {
			noError(t, errOf(client.Write(request)))
			return shutWrite(client)
		})
		noError(t, greenlet.WaitIdle())
		expectUntilEOF(t, server, request)
		noError(t, sender.outcome(t))
		sendText(t, server, "reply")
		expectText(t, client, "reply")
		if errOf(client.Write([]byte("x"))) == nil {
			t.Error("Write succeeded after CloseWrite")
		}
	})
}

func TestDataAndEndOfFileInOneEvent(t *testing.T) {
	t.Parallel()
	onStreams(t, func(t *testing.T, network string) {
		for _, hangUp := range []func(net.Conn) error{shutWrite, net.Conn.Close} {
			c, peer := connPair(t, network)
			reader := parkCall(t, func() error { expectText(t, c, "0123456789"); return readByte(c) })
			sendText(t, peer, "0123456789")
			noError(t, hangUp(peer))
			if err := reader.outcome(t); err != io.EOF { //nolint:errorlint // it must be bare
				t.Errorf("Read after the data: %v, want io.EOF itself", err)
			}
			errorIs(t, "another Read", readByte(c), io.EOF)
		}
	})
}

func TestInterruptedWriteCountsWhatItSent(t *testing.T) {
	t.Parallel()
	data := counters(3 << 19)
	onStreams(t, func(t *testing.T, network string) {
		c, peer := connPair(t, network)
		sent := 0
		writeRest := func() error {
			n, err := c.Write(data[sent:])
			sent += n
			return err
		}
		writer := parkCall(t, writeRest)
		sendText(t, peer, "reads go on")
		expectText(t, c, "reads go on")
		noError(t, c.SetWriteDeadline(longAgo))
		errorIs(t, "Write", writer.outcome(t), os.ErrDeadlineExceeded)
		if sent == 0 || sent == len(data) {
			t.Fatalf("Write counted %d of %d bytes, want a part", sent, len(data))
		}
		noError(t, c.SetWriteDeadline(time.Time{}))

		head := make([]byte, sent)
		noError(t, errOf(io.ReadFull(peer, head)))
		errorIs(t, "Write", greenlet.Timeout(moment, writeRest), hub.ErrTimeout)
		reader := startCall(func() error { expectUntilEOF(t, peer, data[len(head):]); return nil })
		noError(t, writeRest())
		noError(t, c.Close())
		noError(t, reader.outcome(t))
	})
}

func TestPeerCloseFailsAParkedWrite(t *testing.T) {
	t.Parallel()
	onStreams(t, func(t *testing.T, network string) {
		c, peer := connPair(t, network)
		writer := parkCall(t, func() error { return errOf(c.Write(flood)) })
		noError(t, peer.Close())
		if writer.outcome(t) == nil {
			t.Error("Write succeeded though nobody read it")
		}
	})
}

func TestPastDeadlineHoldsBackWaitingDataUntilCleared(t *testing.T) {
	t.Parallel()
	onStreams(t, func(t *testing.T, network string) {
		c, peer := connPair(t, network)
		sendText(t, peer, "waiting")
		noError(t, netshim.WaitReadable(c))
		noError(t, c.SetReadDeadline(longAgo))
		errorIs(t, "Read", readByte(c), os.ErrDeadlineExceeded)
		sendText(t, c, "the other direction is unaffected")
		noError(t, c.SetReadDeadline(time.Time{}))
		expectText(t, c, "waiting")
	})
}

func TestWaitReadableSeesWhatAReadLeftBehind(t *testing.T) {
	t.Parallel()
	onStreams(t, func(t *testing.T, network string) {
		c, peer := connPair(t, network)
		reader := parkCall(t, func() error { return readByte(c) })
		sendText(t, peer, "ab")
		noError(t, reader.outcome(t))
		noError(t, netshim.WaitReadable(c))
		expectText(t, c, "b")
		waiter := parkCall(t, func() error { return netshim.WaitReadable(c) })
		sendText(t, peer, "c")
		noError(t, waiter.outcome(t))
		expectText(t, c, "c")
	})
}

func TestWaitHangupIgnoresDataAndLeavesIt(t *testing.T) {
	t.Parallel()
	onStreams(t, func(t *testing.T, network string) {
		c, peer := connPair(t, network)
		waiter := parkCall(t, func() error { return netshim.WaitHangup(c) })
		sendText(t, peer, "read")
		expectText(t, c, "read")
		sendText(t, peer, "unread")
		waiter.stillParked(t)
		noError(t, peer.Close())
		noError(t, waiter.outcome(t))
		noError(t, netshim.WaitHangup(c))
		expectUntilEOF(t, c, []byte("unread"))
	})
}

func TestAddressesOutliveClose(t *testing.T) {
	t.Parallel()
	onStreams(t, func(t *testing.T, network string) {
		l := listenOn(t, network)
		want := l.Addr().String()
		dialled, accepted := dialTo(t, l), acceptFrom(t, l)
		for _, c := range []io.Closer{l, dialled, accepted} {
			noError(t, c.Close())
		}
		for _, got := range []net.Addr{l.Addr(), dialled.RemoteAddr(), accepted.LocalAddr()} {
			if got.Network() != network || got.String() != want {
				t.Errorf("address %s %v, want %s %s", got.Network(), got, network, want)
			}
		}
	})
}

// Each load never waits and ends only when told to, so the echo and the timer
// finish only if the hub makes room for them.
func TestBusyHubStillServesEchoAndTimers(t *testing.T) {
	loads := map[string]func(t *testing.T, network string, busy func() bool){
		"microtask chain": func(_ *testing.T, _ string, busy func() bool) {
			var again func()
			again = func() {
				if busy() {
					hub.Microtask(again)
				}
			}
			again()
		},
		"yield loop": func(t *testing.T, _ string, busy func() bool) {
			for busy() {
				noError(t, timeshim.Sleep(0))
			}
		},
		"greenlets waking each other": func(t *testing.T, _ string, busy func() bool) {
			for busy() {
				noError(t, greenlet.Spawn(func() error { return nil }).Join())
			}
		},
		"always-ready socket": func(t *testing.T, network string, busy func() bool) {
			c, peer := connPair(t, network)
			noError(t, peer.Close())
			for busy() {
				errorIs(t, "Read", readByte(c), io.EOF)
			}
		},
		"retries past a deadline": func(t *testing.T, network string, busy func() bool) {
			c, _ := connPair(t, network)
			noError(t, c.SetDeadline(longAgo))
			for busy() {
				errorIs(t, "Read", readByte(c), os.ErrDeadlineExceeded)
			}
		},
		"retries on a closed listener": func(t *testing.T, network string, busy func() bool) {
			l := listenOn(t, network)
			noError(t, l.Close())
			for busy() {
				errorIs(t, "Accept", errOf(l.Accept()), net.ErrClosed)
			}
		},
		"retries after a kill": func(t *testing.T, network string, busy func() bool) {
			c, _ := connPair(t, network)
			greenlet.Current().Kill()
			for busy() {
				errorIs(t, "Read", readByte(c), hub.ErrKilled)
			}
		},
	}
	for name, load := range loads {
		t.Run(name, func(t *testing.T) {
			onKernelStreams(t, func(t *testing.T, network string) {
				client, server := connPair(t, network)
				parkCall(t, func() error { return echoBack(server) })
				rounds, done := 0, false
				loader := startCall(func() error { load(t, network, func() bool { rounds++; return !done }); return nil })
				for rounds == 0 {
					noError(t, greenlet.Yield())
				}
				for range 3 {
					sendText(t, client, "ping")
					expectText(t, client, "ping")
				}
				noError(t, timeshim.Sleep(moment))
				done = true
				noError(t, loader.outcome(t))
			})
		})
	}
}

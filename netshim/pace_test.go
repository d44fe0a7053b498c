package netshim_test

import (
	"bytes"
	"io"
	"net"
	"runtime"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/netshim"
)

const (
	callsPerSwitch = 64
	longestFeed    = 1024
)

// A pairMaker returns the two ends of a new connection.
type pairMaker func() (c, peer net.Conn)

// onPlainAndTLS runs body on each transport, with and without TLS.
func onPlainAndTLS(t *testing.T, body func(t *testing.T, pair pairMaker)) {
	t.Helper()
	for name, secure := range map[string]bool{"plain": false, "TLS": true} {
		t.Run(name, func(t *testing.T) {
			onStreams(t, func(t *testing.T, network string) {
				if network != "tcp" {
					t.Skip("a Unix socket has room for few Writes, however short")
				}
				body(t, func() (net.Conn, net.Conn) {
					c, peer := connPair(t, network)
					if secure {
						return secured(t, c, peer)
					}
					return c, peer
				})
			})
		})
	}
}

// secured returns the ends of a connection under TLS, with the handshake done.
func secured(t *testing.T, c, peer net.Conn) (client, server *netshim.TLSConn) {
	t.Helper()
	serverConfig, clientConfig := tlsConfigs(t)
	client, server = netshim.TLSClient(c, clientConfig), netshim.TLSServer(peer, serverConfig)
	serving := startCall(server.Handshake)
	noError(t, client.Handshake())
	noError(t, serving.outcome(t))
	return client, server
}

func needPromptWrites(t *testing.T) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("every Write switches on Windows")
	}
}

// switches reports whether call does.
func switches(call func()) bool {
	before := core.CurrentHub().Switches()
	call()
	return core.CurrentHub().Switches() != before
}

// writesUntilSwitch writes a byte to each of conns in turn, and returns how many
// Writes it took for one to switch; zero if limit did not do it.
func writesUntilSwitch(t *testing.T, limit int, conns ...net.Conn) int {
	t.Helper()
	noError(t, greenlet.Yield())
	for i := range limit {
		if switches(func() { sendText(t, conns[i%len(conns)], "x") }) {
			return i + 1
		}
	}
	return 0
}

func TestYieldForFairnessFallsOnARead(t *testing.T) {
	needPromptWrites(t)
	onPlainAndTLS(t, func(t *testing.T, pair pairMaker) {
		const requests = 2 * callsPerSwitch
		for replies := 1; replies <= 4; replies++ {
			c, peer := pair()
			noError(t, errOf(peer.Write(make([]byte, requests))))
			noError(t, netshim.WaitReadable(c))
			yielded := false
			for request := range requests {
				if switches(func() { noError(t, readByte(c)) }) {
					yielded = true
				}
				for range replies {
					if switches(func() { sendText(t, c, "x") }) {
						t.Fatalf("one of %d replies to request %d switched", replies, request)
					}
				}
			}
			if !yielded {
				t.Errorf("with %d replies to each request, no Read switched", replies)
			}
		}
	})
}

func TestRunOfWritesAloneYieldsOnceItsDataHasGone(t *testing.T) {
	needPromptWrites(t)
	onPlainAndTLS(t, func(t *testing.T, pair pairMaker) {
		c, peer := pair()
		other, _ := pair()
		if got := writesUntilSwitch(t, longestFeed, other); got != callsPerSwitch+1 {
			t.Errorf("Write %d switched, want %d", got, callsPerSwitch+1)
		}
		if got := writesUntilSwitch(t, callsPerSwitch, other); got != 0 {
			t.Fatalf("Write %d of the next run switched", got)
		}
		if !writeSwitches(t, c) {
			t.Error("a Write to another connection did not continue the run")
		}
		expectText(t, peer, "reply")
	})
}

func TestUnbatchedWritesAreCountedByConnection(t *testing.T) {
	needPromptWrites(t)
	onPlainAndTLS(t, func(t *testing.T, pair pairMaker) {
		var room []net.Conn
		for range 3 {
			c, peer := pair()
			noError(t, netshim.BatchWrites(c, false))
			room = append(room, c)
			defer startCall(func() error { return errOf(io.Copy(io.Discard, peer)) }).Kill()
		}
		if got, want := writesUntilSwitch(t, 4*longestFeed, room...), len(room)*longestFeed+1; got != want {
			t.Errorf("Write %d of a broadcast switched, want %d", got, want)
		}
	})
}

func TestUnbatchedWritesThatAnswerReadsNeverYield(t *testing.T) {
	needPromptWrites(t)
	onPlainAndTLS(t, func(t *testing.T, pair pairMaker) {
		const reads, messagesInARead = 3, 4096 / 6 // of a WebSocket's shortest
		c, peer := pair()
		noError(t, netshim.BatchWrites(c, false))
		noError(t, errOf(peer.Write(make([]byte, reads))))
		defer startCall(func() error { return errOf(io.Copy(io.Discard, peer)) }).Kill()
		for range reads {
			noError(t, readByte(c))
			for range messagesInARead {
				if switches(func() { sendText(t, c, "x") }) {
					t.Fatal("a Write switched")
				}
			}
		}
	})
}

// A WebSocket's writer holds a native lock that its reader takes to answer a ping.
func TestFeedGivesOthersATurnButNotItsOwnReader(t *testing.T) {
	needPromptWrites(t)
	onPlainAndTLS(t, func(t *testing.T, pair pairMaker) {
		c, peer := pair()
		noError(t, netshim.BatchWrites(c, false))
		sendText(t, peer, "ping")
		noError(t, netshim.WaitReadable(c))
		defer startCall(func() error { return errOf(io.Copy(io.Discard, peer)) }).Kill()
		noError(t, greenlet.Yield())

		shared, writing := make([]byte, 1), true
		reader := startCall(func() error {
			_, err := c.Read(shared)
			if writing || !bytes.Equal(shared, []byte("p")) {
				t.Errorf("Read returned %q, and the writer holds its lock: %v", shared, writing)
			}
			return err
		})
		bystander := greenlet.Spawn(func() error {
			clear(shared)
			return nil
		})
		for range longestFeed + 1 {
			sendText(t, c, "x")
		}
		writing = false
		if !bystander.Dead() {
			t.Error("the feed gave nobody a turn")
		}
		noError(t, reader.outcome(t))
	})
}

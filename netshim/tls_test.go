package netshim_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/testkit/testcert"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/timeshim"
)

// tlsConfigs uses a key exchange that is cheap under the race detector.
func tlsConfigs(t *testing.T) (server, client *tls.Config) {
	t.Helper()
	server, client = testcert.New(t)
	client.CurvePreferences = []tls.CurveID{tls.CurveP256}
	return server, client
}

// freshTLS returns two ends that have not yet shaken hands.
func freshTLS(t *testing.T, serverConfig, clientConfig *tls.Config) (client, server *netshim.TLSConn) {
	t.Helper()
	a, b := socketPair(t, "unix")
	noError(t, errors.Join(a.SetWriteBuffer(32<<10), b.SetWriteBuffer(32<<10)))
	return netshim.TLSClient(a, clientConfig), netshim.TLSServer(b, serverConfig)
}

func shakeHands(t *testing.T, client, server *netshim.TLSConn) {
	t.Helper()
	if hub.Current() == nil {
		done := place(plainGoroutine).start(server.Handshake)
		noError(t, errors.Join(client.Handshake(), <-done))
		return
	}
	done := startCall(server.Handshake)
	noError(t, errors.Join(client.Handshake(), done.outcome(t)))
}

func tlsPair(t *testing.T) (client, server *netshim.TLSConn) {
	t.Helper()
	serverConfig, clientConfig := tlsConfigs(t)
	client, server = freshTLS(t, serverConfig, clientConfig)
	shakeHands(t, client, server)
	return client, server
}

// clog leaves c with output that its peer has no room for, and returns how much Write counted.
func clog(t *testing.T, c *netshim.TLSConn) int {
	t.Helper()
	var sent int
	writer := startCall(func() error {
		for piece := range slices.Chunk(flood, 32<<10) {
			n, err := c.Write(piece)
			sent += n
			if err != nil {
				return err
			}
		}
		return nil
	})
	// Without a poller a Write parks even while there is room. The hub's clock may be virtual.
	// A process that is kept from its core loses only one of many short waits.
	for quiet := 0; quiet < 30; quiet++ {
		before := sent
		_, _, err := hub.Recv(time.After(moment))
		noError(t, err)
		if sent > before {
			quiet = 0
		}
	}
	writer.Kill()
	errorIs(t, "Write", writer.outcome(t), hub.ErrKilled)
	if sent == 0 || sent > len(flood)/2 {
		t.Fatalf("Write counted %d of %d bytes, want no more than the buffers hold", sent, len(flood))
	}
	return sent
}

func TestTLSTalksToTheStandardLibrary(t *testing.T) {
	t.Parallel()
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		serverConfig, clientConfig := testcert.New(t)
		serverConfig.NextProtos, clientConfig.NextProtos = []string{"echo"}, []string{"echo"}
		clientConfig.MaxVersion, clientConfig.ServerName = version, ""
		l := opened(tls.Listen("tcp", "127.0.0.1:0", serverConfig))(t)
		served := place(plainGoroutine).start(func() error {
			c, err := l.Accept()
			if err != nil {
				return err
			}
			return errors.Join(echoBack(c), c.Close())
		})
		noError(t, hub.Run(func() error {
			c := opened(netshim.DialTLS("tcp", l.Addr().String(), clientConfig))(t)
			if state := c.ConnectionState(); !state.HandshakeComplete || state.Version != version || state.NegotiatedProtocol != "echo" {
				t.Errorf("state %+v", state)
			}
			sendText(t, c, "hello")
			noError(t, c.CloseWrite())
			if errOf(c.Write([]byte("x"))) == nil {
				t.Error("Write succeeded after CloseWrite")
			}
			expectUntilEOF(t, c, []byte("hello"))
			return nil
		}))
		noError(t, <-served)
		if clientConfig.ServerName != "" {
			t.Error("DialTLS changed the caller's configuration")
		}
	}
}

func TestTLSSilentPeerStallsNobodyElse(t *testing.T) {
	t.Parallel()
	serverConfig, clientConfig := tlsConfigs(t)
	testkit.Run(t, func(t *testing.T) {
		l := listenOn(t, "tcp")
		dialTo(t, l)
		silent := netshim.TLSServer(acceptFrom(t, l), serverConfig)
		reader := parkCall(t, func() error { return readByte(silent) })
		writer := parkCall(t, func() error { return errOf(silent.Write([]byte("x"))) })
		shaker := parkCall(t, silent.Handshake)
		if silent.ConnectionState().HandshakeComplete || silent.CloseWrite() == nil {
			t.Error("the handshake passes for finished")
		}

		startCall(func() error { return echoBack(netshim.TLSServer(acceptFrom(t, l), serverConfig)) })
		c := opened(netshim.DialTLS("tcp", l.Addr().String(), clientConfig))(t)
		carries(t, c, c, "served")

		noError(t, silent.SetWriteDeadline(timeshim.Now().Add(moment)))
		errorIs(t, "queued Write", writer.outcome(t), os.ErrDeadlineExceeded)
		noError(t, silent.Close())
		errorIs(t, "Read", reader.outcome(t), net.ErrClosed)
		errorIs(t, "Handshake", shaker.outcome(t), net.ErrClosed)
		errorIs(t, "second Close", silent.Close(), net.ErrClosed)
	})
}

func TestTLSBadRecordWhileWriteIsParked(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		c, peer := tlsPair(t)
		writer := parkCall(t, func() error { return errOf(c.Write(flood)) })
		reader := parkCall(t, func() error { return readByte(c) })
		noError(t, errOf(peer.NetConn().Write(append([]byte{23, 3, 3, 0, 32}, make([]byte, 32)...))))
		var failure *net.OpError
		if err := reader.outcome(t); !errors.As(err, &failure) || failure.Op != "local error" {
			t.Fatalf("Read: %v, want a bad record", err)
		}
		if testkit.HasPoller() { // without one the pair is TCP, whose buffers go on growing for a while
			writer.stillParked(t)
		}
		if _, err := io.Copy(io.Discard, peer); !errors.As(err, &failure) || failure.Op != "remote error" {
			t.Errorf("the peer read %v, want our alert behind intact data", err)
		}
		if writer.outcome(t) == nil {
			t.Error("Write succeeded on a broken session")
		}
	})
}

func TestTLSCallbacksMayParkWhileOthersQueue(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		serverConfig, clientConfig := tlsConfigs(t)
		certificate := &serverConfig.Certificates[0]
		client, server := freshTLS(t, &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			return certificate, timeshim.Sleep(moment)
		}}, clientConfig)
		clientConfig.VerifyConnection = func(tls.ConnectionState) error { return timeshim.Sleep(moment) }
		calls := []pendingCall{
			startCall(func() error { expectText(t, server, "ping"); return nil }),
			startCall(func() error { sendText(t, server, "pong"); return nil }),
			startCall(func() error { expectText(t, client, "pong"); return nil }),
		}
		sendText(t, client, "ping")
		for _, call := range calls {
			noError(t, call.outcome(t))
		}
	})
}

func TestTLSAbandonedHandshakeBlamesNobodyElse(t *testing.T) {
	t.Parallel()
	serverConfig, clientConfig := tlsConfigs(t)
	ways := map[string]func(t *testing.T, c *netshim.TLSConn){
		"timeout": func(t *testing.T, c *netshim.TLSConn) {
			errorIs(t, "Handshake", greenlet.Timeout(moment, c.Handshake), hub.ErrTimeout)
		},
		"context": func(t *testing.T, c *netshim.TLSConn) {
			ctx, cancel := context.WithCancel(t.Context())
			shaker := parkCall(t, func() error { return c.HandshakeContext(ctx) })
			cancel()
			errorIs(t, "HandshakeContext", shaker.outcome(t), context.Canceled)
		},
		"kill": func(t *testing.T, c *netshim.TLSConn) {
			shaker := parkCall(t, c.Handshake)
			shaker.Kill()
			errorIs(t, "Handshake", shaker.outcome(t), hub.ErrKilled)
		},
		"deadline": func(t *testing.T, c *netshim.TLSConn) {
			shaker := parkCall(t, c.Handshake)
			noError(t, c.SetDeadline(longAgo))
			errorIs(t, "Handshake", shaker.outcome(t), os.ErrDeadlineExceeded)
			noError(t, c.SetDeadline(time.Time{}))
		},
	}
	for name, abandon := range ways {
		t.Run(name, func(t *testing.T) {
			testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
				_, c := freshTLS(t, serverConfig, clientConfig)
				abandon(t, c)
				err := readByte(c)
				if _, temporary := verdicts(err); err == nil || temporary || errors.Is(err, hub.ErrKilled) || errors.Is(err, hub.ErrTimeout) {
					t.Errorf("a later Read: %v, want a lasting error that is no cancellation", err)
				}
			})
		})
	}
}

func TestTLSHandshakeFailures(t *testing.T) {
	t.Parallel()
	serverConfig, clientConfig := tlsConfigs(t)
	hubtest.Run(t, func() {
		_, stranger := tlsConfigs(t)
		client, server := freshTLS(t, serverConfig, stranger)
		refused := startCall(server.Handshake)
		if _, ok := errors.AsType[*tls.CertificateVerificationError](client.Handshake()); !ok || refused.outcome(t) == nil {
			t.Errorf("an untrusted certificate: %v and %v", client.Handshake(), server.Handshake())
		}

		client, server = freshTLS(t, serverConfig, clientConfig)
		sendText(t, client.NetConn(), "GET / HTTP/1.1\r\n")
		header, ok := errors.AsType[tls.RecordHeaderError](server.Handshake())
		if !ok || header.Conn != server.NetConn() {
			t.Errorf("plain HTTP: %v, want a RecordHeaderError with the real connection", server.Handshake())
		}

		client, _ = freshTLS(t, serverConfig, &tls.Config{Renegotiation: tls.RenegotiateOnceAsClient})
		errorIs(t, "renegotiation", client.Handshake(), errors.ErrUnsupported)

		dialer := netshim.Dialer{Timeout: 10 * moment}
		_, err := dialer.DialTLS(t.Context(), "tcp", listenOn(t, "tcp").Addr().String(), clientConfig)
		errorIs(t, "DialTLS to a silent server", err, context.DeadlineExceeded)
	})
}

func TestTLSSurvivesInterruptions(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		c, peer := tlsPair(t)
		reader := parkCall(t, func() error { return readByte(peer) })
		errorIs(t, "queued Read", greenlet.Timeout(moment, func() error { return readByte(peer) }), hub.ErrTimeout)
		reader.Kill()
		errorIs(t, "Read", reader.outcome(t), hub.ErrKilled)

		sent := clog(t, c)
		first := parkCall(t, func() error { return errOf(c.Write(flood[sent:])) })
		second := parkCall(t, func() error { return errors.Join(errOf(c.Write(flood[4:100<<10])), c.Close()) })
		expectUntilEOF(t, peer, slices.Concat(flood, flood[4:100<<10]))
		noError(t, errors.Join(first.outcome(t), second.outcome(t)))
	})
}

func TestTLSStaysExactUnderRandomInterruptions(t *testing.T) {
	t.Parallel()
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		c, peer := tlsPair(t)
		streamUnderHarassment(t, c, peer, opts)
	})
}

func TestTLSCloseCannotHang(t *testing.T) {
	serverConfig, clientConfig := tlsConfigs(t)
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		testkit.NeedPoller(t, "exact virtual time")
		closeClogged := func(limit time.Duration, prepare func(c *netshim.TLSConn)) {
			c, peer := freshTLS(t, serverConfig, clientConfig)
			shakeHands(t, c, peer)
			hubtest.Run(t, func() {
				clog(t, c)
				noError(t, startCall(func() error {
					prepare(c)
					start := timeshim.Now()
					if err := c.Close(); timeshim.Since(start) != limit || err == nil || !strings.Contains(err.Error(), "Write counted") {
						t.Errorf("Close gave %v after %v, want it to take %v and report the lost bytes", err, timeshim.Since(start), limit)
					}
					return nil
				}).outcome(t))
				errorIs(t, "the socket", readByte(c.NetConn()), net.ErrClosed)
			}, append(slices.Clip(opts), hub.WithClock(hubtest.NewClock()))...)
		}
		closeClogged(5*time.Second, func(*netshim.TLSConn) {})
		closeClogged(100*time.Millisecond, func(*netshim.TLSConn) { greenlet.Current().Kill() })
		closeClogged(0, func(c *netshim.TLSConn) { parkCall(t, func() error { return errOf(c.Write(flood)) }) })
	})
}

func TestTLSCloseLeavesAWriteUnderWayToReportItsOwnBytes(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		c, _ := tlsPair(t)
		writer := parkCall(t, func() error { return errOf(c.Write(flood)) })
		noError(t, c.Close())
		errorIs(t, "Write", writer.outcome(t), net.ErrClosed)
	})
}

func TestTLSCloseWakesReadersAndDeliversWhatWasCounted(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		c, peer := tlsPair(t)
		reader := parkCall(t, func() error { return readByte(c) })
		sent := clog(t, c)
		closer := parkCall(t, c.Close)
		errorIs(t, "Read", reader.outcome(t), net.ErrClosed)
		if got, err := io.ReadAll(peer); err != nil || !bytes.Equal(got, flood[:sent]) {
			t.Errorf("the peer read %d bytes, %v; want %d", len(got), err, sent)
		}
		noError(t, closer.outcome(t))
	})
}

func TestTLSWaitReadableSeesDecryptedData(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		c, peer := tlsPair(t)
		waiter := parkCall(t, func() error { return netshim.WaitReadable(c) })
		sendText(t, peer, "ab")
		noError(t, waiter.outcome(t))
		noError(t, readByte(c))
		noError(t, netshim.WaitReadable(c)) // the socket is empty by now
		expectText(t, c, "b")
		noError(t, peer.CloseWrite())
		noError(t, netshim.WaitReadable(c))
		errorIs(t, "Read", readByte(c), io.EOF)
	})
}

// A withholder keeps what is written instead of sending it, once it is on.
type withholder struct {
	net.Conn
	kept []byte
	on   bool
}

func (w *withholder) Write(p []byte) (int, error) {
	if !w.on {
		return w.Conn.Write(p)
	}
	w.kept = append(w.kept, p...)
	return len(p), nil
}

// Under TLS 1.2, crypto/tls reads on when it sees the start of an alert behind the data.
func TestTLSReadThatGetsDataIsNotCutShort(t *testing.T) {
	t.Parallel()
	testkit.Run(t, func(t *testing.T) {
		serverConfig, clientConfig := tlsConfigs(t)
		clientConfig.MaxVersion = tls.VersionTLS12
		a, b := socketPair(t, "unix")
		wire := &withholder{Conn: b}
		client, server := netshim.TLSClient(a, clientConfig), netshim.TLSServer(wire, serverConfig)
		shakeHands(t, client, server)
		wire.on = true
		sendText(t, server, "data")
		noError(t, server.CloseWrite())
		noError(t, errOf(b.Write(wire.kept[:len(wire.kept)-1])))
		noError(t, netshim.WaitReadable(a))
		expired, err := greenlet.MoveOnAfter(25*moment, func() error { expectText(t, client, "data"); return nil })
		if expired || err != nil {
			t.Errorf("MoveOnAfter gave %v, %v", expired, err)
		}
	})
}

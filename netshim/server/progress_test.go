package server_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/testkit/testcert"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

// flood writes until that fails.
func flood(w io.Writer) error {
	for block := make([]byte, 50_000); ; {
		if _, err := w.Write(block); err != nil {
			return err
		}
	}
}

func TestClientIsCutOffAMinuteAfterItsLastRead(t *testing.T) {
	for _, reads := range []int{0, 1, 10} {
		var failed time.Time
		simulate(t, func() *server.HTTP {
			return &server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				wantError(t, "Write", flood(w), os.ErrDeadlineExceeded)
				failed = core.Current().Now()
			})}
		}, func(c net.Conn) {
			send(c, getRoot)
			for range reads {
				must(0, timeshim.Sleep(55*time.Second))
				must(io.ReadFull(c, make([]byte, 100)))
			}
			lastRead := core.Current().Now()
			must(0, timeshim.Sleep(time.Hour))
			if took := failed.Sub(lastRead); took < time.Minute || took > 62*time.Second {
				t.Errorf("after %d reads the client was cut off in %v", reads, took)
			}
		})
	}
}

func TestZeroDeadlineLiftsTheLimitForOneRequest(t *testing.T) {
	const size = 4 << 20
	simulate(t, func() *server.HTTP {
		return &server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/lifted" {
				_, err := io.ReadAll(r.Body)
				wantError(t, "the next request's Read", err, os.ErrDeadlineExceeded)
				return
			}
			control := http.NewResponseController(w)
			must(0, control.SetReadDeadline(time.Time{}))
			must(0, control.SetWriteDeadline(time.Time{}))
			must(io.ReadAll(r.Body))
			must(w.Write(make([]byte, size)))
		})}
	}, func(c net.Conn) {
		in := bufio.NewReader(c)
		send(c, "POST /lifted HTTP/1.1\r\n"+host+"Content-Length: 1\r\n\r\n")
		must(0, timeshim.Sleep(time.Hour))
		send(c, "x")
		must(0, timeshim.Sleep(time.Hour))
		wantEqual(t, "length", len(readReply(in).text), size)
		send(c, "POST / HTTP/1.1\r\n"+host+"Content-Length: 1\r\n\r\n")
		wantEqual(t, "closes", readReply(in).Close, true)
	})
}

func refuse(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/close" {
		r.Body.Close()
	}
	http.Error(w, "log in", http.StatusUnauthorized)
}

func TestSlowUploadGetsItsRefusal(t *testing.T) {
	const pieces = 20
	for _, u := range []struct {
		path, framing, piece, end string
		pause                     time.Duration
		closes                    bool
	}{
		{"/", "Content-Length: 100000\r\n", strings.Repeat("x", 5000), "", 50 * time.Second, false},
		{"/", chunked, "1\r\nx\r\n", "0\r\n\r\n", 20 * time.Second, false},
		{"/close", "Content-Length: 20\r\n", "x", "", 50 * time.Second, true},
		{"/", "Content-Length: 1000000\r\n", strings.Repeat("x", 50_000), "", time.Second, true},
	} {
		simulate(t, func() *server.HTTP { return &server.HTTP{Handler: http.HandlerFunc(refuse)} }, func(c net.Conn) {
			send(c, "POST "+u.path+" HTTP/1.1\r\n"+host+u.framing+"\r\n")
			for range pieces {
				must(0, timeshim.Sleep(u.pause))
				send(c, u.piece)
			}
			send(c, u.end)
			in := bufio.NewReader(c)
			got := readReply(in)
			wantEqual(t, u.framing+"status and close", fmt.Sprint(got.StatusCode, got.Close), fmt.Sprint(401, u.closes))
			if !u.closes {
				send(c, getRoot)
				wantEqual(t, u.framing+"next status", readReply(in).StatusCode, http.StatusUnauthorized)
			}
		})
	}
}

func TestEndlessUploadIsCutOffAfterItsRefusal(t *testing.T) {
	simulate(t, func() *server.HTTP { return &server.HTTP{Handler: http.HandlerFunc(refuse)} }, func(c net.Conn) {
		start := core.Current().Now()
		_, err := io.WriteString(c, "POST / HTTP/1.1\r\n"+host+chunked+"\r\n")
		for err == nil && core.Current().Now().Sub(start) < time.Hour {
			must(0, timeshim.Sleep(time.Second))
			_, err = io.WriteString(c, "10000\r\n"+strings.Repeat("x", 0x10000)+"\r\n")
		}
		wantEqual(t, "cut off within a minute", core.Current().Now().Sub(start) < time.Minute, true)
	})
}

func TestShutdownDoesNotWaitForARefusedUploadThatHasStalled(t *testing.T) {
	var s *server.HTTP
	simulate(t, func() *server.HTTP {
		s = &server.HTTP{Handler: http.HandlerFunc(refuse)}
		return s
	}, func(c net.Conn) {
		send(c, "POST / HTTP/1.1\r\n"+host+"Content-Length: 2\r\n\r\nx")
		expect(t, c, "HTTP/1.1 401")
		wantError(t, "Shutdown", s.Shutdown(2*time.Second), nil)
	})
}

func TestShutdownDoesNotWaitForARefusedUploadThatGoesOn(t *testing.T) {
	for request, status := range map[string]string{
		"POST / HTTP/1.1\r\n" + host + "Content-Length: 1000\r\n\r\n":    "401",
		"POST / HTTP/1.1\r\n" + host + "Content-Length: 1000000\r\n\r\n": "401",
		"nonsense\r\n": "400",
	} {
		var s *server.HTTP
		simulate(t, func() *server.HTTP {
			s = &server.HTTP{Handler: http.HandlerFunc(refuse)}
			return s
		}, func(c net.Conn) {
			send(c, request)
			expect(t, c, "HTTP/1.1 "+status)
			upload := greenlet.Spawn(func() error {
				for timeshim.Sleep(100*time.Millisecond) == nil {
					_, _ = io.WriteString(c, "x") // it fails once the server has closed
				}
				return nil
			})
			defer upload.Kill()
			wantError(t, "Shutdown", s.Shutdown(2*time.Second), nil)
		})
	}
}

// A gatedConn needs a permit for each read while its gate is shut.
type gatedConn struct {
	net.Conn
	gate *readGate
}

// A readGate starts open.
type readGate struct {
	shut    syncshim.Event
	permits syncshim.Semaphore
}

func (c gatedConn) Read(p []byte) (int, error) {
	if c.gate.shut.IsSet() {
		if err := c.gate.permits.Acquire(); err != nil {
			return 0, err
		}
		p = p[:min(len(p), 8<<10)]
	}
	return c.Conn.Read(p)
}

func (g *readGate) open() {
	g.shut.Clear()
	g.permits.Release()
}

// shrinkBuffer has c send from a buffer that fills soon.
func shrinkBuffer(c net.Conn) net.Conn {
	must(0, c.(*netshim.TCPConn).SetWriteBuffer(64<<10))
	return c
}

// eachGatedHTTP2Site runs body with a client whose windows are wide, and whose socket has a gate.
func eachGatedHTTP2Site(t *testing.T, progress time.Duration, body func(*testing.T, *readGate, func(http.HandlerFunc) *site)) {
	serverTLS, clientTLS := testcert.New(t)
	testkit.Run(t, func(t *testing.T) {
		gate := new(readGate)
		body(t, gate, func(h http.HandlerFunc) *site {
			s := serveSite(wrapping{listen(), shrinkBuffer}, clientTLS, &server.HTTP{TLSConfig: serverTLS, ProgressTimeout: progress, Handler: h})
			transport := s.client.Transport.(*http.Transport)
			transport.HTTP2.MaxReceiveBufferPerStream = 1 << 30
			transport.DialContext = func(_ context.Context, network, addr string) (net.Conn, error) {
				c := must(net.Dial(network, addr))
				return gatedConn{c, gate}, c.(*net.TCPConn).SetReadBuffer(64 << 10)
			}
			return s
		})
	})
}

// Each stream gets a turn far less often than the limit, and yet the client never pauses for long.
func TestSteadySlowHTTP2ClientKeepsItsDownloads(t *testing.T) {
	const progress, streams, size = 750 * time.Millisecond, 60, 100 << 10
	eachGatedHTTP2Site(t, progress, func(t *testing.T, gate *readGate, start func(http.HandlerFunc) *site) {
		began := 0
		s := start(func(w http.ResponseWriter, _ *http.Request) {
			began++
			must(0, gate.shut.Wait())
			_, err := w.Write(make([]byte, size))
			wantError(t, "Write", err, nil)
		})
		defer s.stop(t)
		var downloads []*greenlet.Greenlet
		for i := range streams {
			downloads = append(downloads, greenlet.Spawn(func() error {
				wantEqual(t, "length", len(s.get("/").text), size)
				return nil
			}))
			until(t, "the handler", func() bool { return began > i })
		}
		gate.shut.Set()
		for start := time.Now(); time.Since(start) < 2*progress; gate.permits.Release() {
			must(0, timeshim.Sleep(5*time.Millisecond))
		}
		gate.open()
		must(0, greenlet.JoinAll(downloads...))
	})
}

func TestHTTP2ClientThatStopsReadingItsSocket(t *testing.T) {
	const progress, size = 200 * time.Millisecond, 4 << 20
	eachGatedHTTP2Site(t, progress, func(t *testing.T, gate *readGate, start func(http.HandlerFunc) *site) {
		s := start(func(w http.ResponseWriter, r *http.Request) {
			gate.shut.Set()
			if r.URL.Path == "/limited" {
				wantError(t, "Write", flood(w), os.ErrDeadlineExceeded)
				gate.open()
				return
			}
			must(0, http.NewResponseController(w).SetWriteDeadline(time.Time{}))
			greenlet.SpawnLater(3*progress, func() error { gate.open(); return nil })
			must(w.Write(make([]byte, size)))
		})
		defer s.stop(t)
		wantEqual(t, "length under a zero deadline", len(s.get("/lifted").text), size)
		wantEqual(t, "cut off under the limit", s.get("/limited").err != nil, true)
	})
}

func TestHTTP2StreamWithNoRoomEndsAfterItsHandler(t *testing.T) {
	serverTLS, clientTLS := testcert.New(t)
	testkit.Run(t, func(t *testing.T) {
		var states stateCounts
		s := serveSite(listen(), clientTLS, &server.HTTP{
			TLSConfig: serverTLS, ProgressTimeout: 50 * time.Millisecond, Configure: states.configure,
			Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				_, _ = w.Write(make([]byte, 66<<10)) // the client's window, and a little that stays buffered
			}),
		})
		defer s.stop(t)
		s.client.Timeout = 0 // it would end the stream itself
		var response *http.Response
		offHub(func() { response = must(s.client.Get(s.url)) }) //nolint:bodyclose // closed below
		states.await(t, http.StateIdle, 2)                      // the first follows the preface
		offHub(func() { response.Body.Close() })
	})
}

// net/http cannot end a stream while its connection is stuck.
func TestStuckHTTP2ConnectionEndsOnceNoHandlerWantsIt(t *testing.T) {
	const progress = 100 * time.Millisecond
	for name, handler := range map[string]func(http.ResponseWriter){
		"deadline": func(w http.ResponseWriter) {
			deadline := time.Now().Add(3 * progress)
			must(0, http.NewResponseController(w).SetWriteDeadline(deadline))
			wantError(t, "Write", flood(w), os.ErrDeadlineExceeded)
			wantEqual(t, "cut off early", time.Now().Before(deadline), false)
		},
		"timeout": func(w http.ResponseWriter) {
			must(0, http.NewResponseController(w).SetWriteDeadline(time.Time{}))
			wantError(t, "Write", greenlet.Timeout(3*progress, func() error { return flood(w) }), hub.ErrTimeout)
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachGatedHTTP2Site(t, progress, func(t *testing.T, gate *readGate, start func(http.HandlerFunc) *site) {
				s := start(func(w http.ResponseWriter, _ *http.Request) {
					gate.shut.Set()
					handler(w)
				})
				s.client.Timeout = 0 // it would end the stream itself
				download := greenlet.Async(func() (reply, error) { return s.get("/"), nil })
				must(0, gate.shut.Wait())
				s.stop(t) // it waits for the connection
				gate.open()
				wantEqual(t, "cut off", must(download.Get()).err != nil, true)
			})
		})
	}
}

func TestShortHTTP2ResponseKeepsItsLengthAndEndsWithoutRoom(t *testing.T) {
	serverTLS, clientTLS := testcert.New(t)
	testkit.Run(t, func(t *testing.T) {
		var states stateCounts
		s := serveSite(listen(), clientTLS, &server.HTTP{
			TLSConfig: serverTLS, ProgressTimeout: 200 * time.Millisecond, Configure: states.configure,
			Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { send(w, "hello") }),
		})
		defer s.stop(t)
		s.client.Timeout = 0 // it would end the stream itself
		s.client.Transport.(*http.Transport).HTTP2.MaxReceiveBufferPerStream = 1
		var response *http.Response
		offHub(func() { response = must(s.client.Get(s.url)) }) //nolint:bodyclose // closed below
		wantEqual(t, "length", response.ContentLength, 5)
		states.await(t, http.StateIdle, 2) // the first follows the preface
		offHub(func() { response.Body.Close() })
	})
}

func TestBodyThatCameInTimeSurvivesABusyHub(t *testing.T) {
	const limit, size = 10 * time.Second, 10_000
	simulate(t, func() *server.HTTP {
		return &server.HTTP{
			Configure: func(srv *http.Server) { srv.ReadTimeout, srv.ReadHeaderTimeout = limit, limit/2 },
			Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				must(0, timeshim.Sleep(2*limit))
				body, err := io.ReadAll(r.Body)
				send(w, fmt.Sprint(len(body), errors.Is(err, os.ErrDeadlineExceeded)))
			}),
		}
	}, func(c net.Conn) {
		in := bufio.NewReader(c)
		for _, sent := range []int{size, size, size - 1} {
			send(c, fmt.Sprintf("POST / HTTP/1.1\r\n%sContent-Length: %d\r\n\r\n%s", host, size, strings.Repeat("x", sent)))
			wantEqual(t, "length and timeout", readReply(in).text, fmt.Sprint(sent, sent < size))
		}
	})
}

func TestTLSClientThatIsCutOffIsNotWaitedForAgain(t *testing.T) {
	serverTLS, clientTLS := testcert.New(t)
	var failed, closed time.Time
	simulate(t, func() *server.HTTP {
		return &server.HTTP{
			TLSConfig: serverTLS,
			Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				wantError(t, "Write", flood(w), os.ErrDeadlineExceeded)
				failed = core.Current().Now()
			}),
			Configure: func(srv *http.Server) {
				srv.ConnState = func(_ net.Conn, state http.ConnState) {
					if state == http.StateClosed {
						closed = core.Current().Now()
					}
				}
			},
		}
	}, func(c net.Conn) {
		send(netshim.TLSClient(c, clientTLS), getRoot)
		must(0, timeshim.Sleep(time.Hour))
		wantEqual(t, "wait after the failed write", closed.Sub(failed), 0)
	})
}

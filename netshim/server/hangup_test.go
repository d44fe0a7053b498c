package server_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

// awaitHangUp parks a handler until its client's leaving has been seen.
func awaitHangUp(r *http.Request) {
	_ = greenlet.WithContext(r.Context(), func() error { return timeshim.Sleep(ample) })
}

func TestUploadsOfClientsThatLeaveAreStored(t *testing.T) {
	const clients = 50
	upload := strings.Repeat("x", 10_000)
	testkit.Run(t, func(t *testing.T) {
		for _, limit := range []int{0, 2} {
			stored := 0
			s := &server.HTTP{Limit: limit, Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				body, err := io.ReadAll(r.Body)
				awaitHangUp(r)
				if err == nil && string(body) == upload && timeshim.Sleep(time.Millisecond) == nil {
					stored++
				}
			})}
			addr, _ := serveHTTP(s)
			for range clients {
				c := dial(t, addr)
				send(c, fmt.Sprintf("PUT / HTTP/1.1\r\nHost: test\r\nContent-Length: %d\r\n\r\n%s", len(upload), upload))
				c.Close()
			}
			until(t, "every upload to be stored", func() bool { return stored == clients })
			wantError(t, "Shutdown", s.Shutdown(ample), nil)
		}
	})
}

func TestHalfClosedClientsGetTheirAnswers(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		s := &server.HTTP{Limit: 1, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			awaitHangUp(r)
			wantError(t, "Sleep", timeshim.Sleep(time.Millisecond), nil)
			send(w, "hello")
		})}
		addr, _ := serveHTTP(s)
		for _, c := range connect(t, addr, 5, getRoot) {
			must(0, c.(*netshim.TCPConn).CloseWrite())
			defer func() {
				response, err := http.ReadResponse(bufio.NewReader(c), nil)
				must(0, err)
				defer response.Body.Close()
				wantEqual(t, "answer", string(must(io.ReadAll(response.Body))), "hello")
			}()
		}
	})
}

func TestHalfClosedClientLearnsOfAWaitGivenUp(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		s := startSite(listen(), nil, nil, func(w http.ResponseWriter, r *http.Request) {
			if greenlet.WithContext(r.Context(), func() error { return timeshim.Sleep(ample) }) != nil {
				http.Error(w, "cancelled", http.StatusServiceUnavailable)
			}
		})
		defer s.stop(t)
		c := dial(t, s.addr)
		send(c, getRoot)
		must(0, c.(*netshim.TCPConn).CloseWrite())
		wantEqual(t, "answer", readToEnd(c).text, "cancelled\n")
	})
}

func TestTLSClosingAlertEndsTheContext(t *testing.T) {
	eachSecureRoute(t, func(t *testing.T, via route) {
		began := 0
		addr := via.serve(&server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			began++
			if r.URL.Path == "/wait" {
				awaitHangUp(r)
			}
			fmt.Fprint(w, r.Context().Err(), " ", string(must(io.ReadAll(r.Body))))
		})})
		c := via.secure(dial(t, addr))
		in := bufio.NewReader(c)
		for _, body := range []string{"", "one", "", "two"} { // looking for the alert loses no byte
			send(c, fmt.Sprintf("PUT / HTTP/1.1\r\n%sContent-Length: %d\r\n\r\n%s", host, len(body), body))
			wantEqual(t, "reply", readReply(in).text, "<nil> "+body)
		}
		send(c, "GET /wait HTTP/1.1\r\n"+host+"\r\n")
		until(t, "the handler", func() bool { return began == 5 })
		must(0, c.(*netshim.TLSConn).CloseWrite())
		wantEqual(t, "last reply", readReply(in).text, "context canceled ")
	})
}

func TestHijackKeepsWhatWasReadInSearchOfTheAlert(t *testing.T) {
	eachSecureRoute(t, func(t *testing.T, via route) {
		var watching, sent syncshim.Event
		addr := via.serve(&server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			must(0, r.Context().Err())
			watching.Set()
			must(0, sent.Wait())
			must(0, greenlet.WaitIdle())
			c, buffers, err := http.NewResponseController(w).Hijack()
			must(0, err)
			defer c.Close()
			expect(t, io.MultiReader(io.LimitReader(buffers, int64(buffers.Reader.Buffered())), c), "early")
		})})
		c := via.secure(dial(t, addr))
		send(c, getRoot)
		must(0, watching.Wait())
		send(c, "early")
		sent.Set()
		expectEOF(t, c)
	})
}

package server_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim/server"
)

// askThroughHandler sends raw to a net/http server that has h behind server.Handler, and returns the first reply.
func askThroughHandler(t *testing.T, raw string, h http.HandlerFunc) reply {
	s := httptest.NewServer(server.Handler(h))
	defer offHub(s.Close)
	c := dial(t, s.Listener.Addr().String())
	defer c.Close()
	send(c, raw)
	return readReply(bufio.NewReader(c))
}

func TestHandlerSendsContinueOnlyBeforeAFinalStatus(t *testing.T) {
	const upload = "POST / HTTP/1.1\r\n" + host + "Content-Length: 5\r\nExpect: 100-continue\r\n\r\nhello"
	testkit.Run(t, func(t *testing.T) {
		for _, first := range []int{http.StatusContinue, http.StatusAccepted} {
			got := askThroughHandler(t, upload, func(w http.ResponseWriter, r *http.Request) {
				if first != http.StatusContinue {
					w.WriteHeader(first)
				}
				wantEqual(t, "body", string(must(io.ReadAll(r.Body))), "hello")
			})
			wantEqual(t, "first status", got.StatusCode, first)
		}
	})
}

func TestOverrunOfContentLengthNeverLooksWhole(t *testing.T) {
	overrun := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "5")
		send(w, "abc")
		for _, text := range []string{"def", "gh"} { // the second would fit, and hide the gap
			_, err := io.WriteString(w, text)
			wantError(t, text, err, http.ErrContentLength)
		}
	}
	eachProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *site) {
		s := start(overrun)
		defer s.stop(t)
		wantError(t, "server.HTTP", s.get("/").err, io.ErrUnexpectedEOF)
		wantError(t, "server.Handler", askThroughHandler(t, getRoot, overrun).err, io.ErrUnexpectedEOF)
	})
}

func TestHandlerFillsInTheTrailerOnClose(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		for _, declared := range []string{"Trailer: Sum\r\n", ""} {
			upload := "POST / HTTP/1.1\r\n" + host + chunked + declared + "\r\n3\r\nabc\r\n0\r\nSum: 3\r\n\r\n"
			got := askThroughHandler(t, upload, func(w http.ResponseWriter, r *http.Request) {
				must(0, r.Body.Close())
				_, err := r.Body.Read(make([]byte, 1))
				wantError(t, "Read after Close", err, http.ErrBodyReadAfterClose)
				fmt.Fprint(w, r.Trailer)
			})
			wantEqual(t, "trailer", got.text, "map[Sum:[3]]")
		}
	})
}

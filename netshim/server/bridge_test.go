package server_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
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

// eachServerOfHTTP is eachProtocol, and then server.Handler under net/http's HTTP/1.1.
func eachServerOfHTTP(t *testing.T, h http.HandlerFunc, body func(*testing.T, *site)) {
	eachProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *site) {
		s := start(h)
		defer s.stop(t)
		body(t, s)
	})
	t.Run("handler", func(t *testing.T) {
		testkit.Run(t, func(t *testing.T) {
			s := httptest.NewServer(server.Handler(h))
			defer offHub(s.Close)
			s.Client().Timeout = ample
			body(t, &site{url: s.URL, client: s.Client()})
		})
	})
}

func TestContinueIsSentOnlyForABodyThatIsRead(t *testing.T) {
	eachServerOfHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/refuse" {
			http.Error(w, "no", http.StatusForbidden)
			return
		}
		must(w.Write(must(io.ReadAll(r.Body))))
	}, func(t *testing.T, s *site) {
		s.client.Transport.(*http.Transport).ExpectContinueTimeout = ample
		for path, want := range map[string]string{"/read": "true 200 hello", "/refuse": "false 403 no\n"} {
			invited := false
			r := s.request(path, strings.NewReader("hello"))
			r.Header.Set("Expect", "100-continue")
			got := s.fetch(r.WithContext(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{Got100Continue: func() { invited = true }})))
			wantEqual(t, path, fmt.Sprint(invited, " ", got.StatusCode, " ", got.text), want)
		}
	})
}

func TestOverrunOfMaxBytesIsAnsweredWhileTheUploadStalls(t *testing.T) {
	eachServerOfHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		body := http.MaxBytesReader(w, r.Body, 2)
		if r.URL.Query().Has("close") {
			defer body.Close()
		}
		_, err := io.ReadAll(body)
		http.Error(w, err.Error(), must(strconv.Atoi(r.URL.Path[1:])))
	}, func(t *testing.T, s *site) {
		for path, status := range map[string]int{"/413": 413, "/400": 400, "/400?close": 400} {
			rest, upload := io.Pipe()
			r := s.request(path, struct {
				io.Reader
				io.Closer
			}{io.MultiReader(strings.NewReader(strings.Repeat("x", 10_000)), rest), rest})
			r.ContentLength = 20_000
			giveUp := time.AfterFunc(ample, func() { upload.Close() }) // the client's own limit waits for the upload
			got := s.fetch(r)
			giveUp.Stop()
			upload.Close()
			wantEqual(t, path+": status", got.StatusCode, status)
			if path != "/400" { // there, server.HTTP discards the rest after its answer
				wantEqual(t, path+": closes", got.Close, got.ProtoMajor == 1)
			}
		}
	})
}

func TestTrailersPassBothWays(t *testing.T) {
	eachServerOfHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Trailer", "Echo")
		must(w.Write(must(io.ReadAll(r.Body))))
		w.Header().Set("Echo", r.Trailer.Get("Sum"))
		w.Header().Set(http.TrailerPrefix+"Late", "yes")
	}, func(t *testing.T, s *site) {
		for _, text := range []string{"small", strings.Repeat("large", 20_000)} {
			r := s.request("/", io.MultiReader(strings.NewReader(text)))
			r.Trailer = http.Header{"Sum": {"42"}}
			got := s.fetch(r)
			wantEqual(t, "body is whole", got.text == text, true)
			wantEqual(t, "trailer", fmt.Sprint(got.Trailer), "map[Echo:[42] Late:[yes]]")
		}
	})
}

// In a patched build net/http calls the handler as this test does, from one greenlet for each connection.
func TestHandlerKeepsLocalsFromTheNextRequestOfItsCaller(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		var user greenlet.Local[string]
		inner := server.Handler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { send(w, user.Get()) }))
		h := server.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if name := r.URL.Query().Get("login"); name != "" {
				user.Set(name)
			}
			inner.ServeHTTP(w, r) // the same request, and so the same greenlet
		}))
		for _, name := range []string{"first", ""} {
			w := httptest.NewRecorder()
			h.ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/?login="+name, http.NoBody))
			wantEqual(t, "user", w.Body.String(), name)
		}
	})
}

func TestStreamUnderHEADEndsOnceItsClientHasLeft(t *testing.T) {
	streams := map[string]func(http.ResponseWriter) error{
		"Write": func(w http.ResponseWriter) error { return flood(w) },
		"Flush": func(w http.ResponseWriter) error {
			for {
				if err := http.NewResponseController(w).Flush(); err != nil {
					return err
				}
			}
		},
	}
	for name, stream := range streams {
		t.Run(name, func(t *testing.T) {
			var failure error
			eachServerOfHTTP(t, func(w http.ResponseWriter, _ *http.Request) {
				failure = greenlet.Timeout(ample, func() error { return stream(w) })
			}, func(t *testing.T, s *site) {
				failure = nil
				got := s.fetch(must(http.NewRequest(http.MethodHead, s.url, http.NoBody)))
				wantEqual(t, "status", got.StatusCode, http.StatusOK)
				offHub(s.client.CloseIdleConnections)
				until(t, "the stream to end", func() bool { return failure != nil })
				wantEqual(t, "ran out of time", errors.Is(failure, hub.ErrTimeout), false)
			})
		})
	}
}

func TestStreamUnderHEADGivesWayAndObeysAKill(t *testing.T) {
	var handler *greenlet.Greenlet
	var failure error
	eachServerOfHTTP(t, func(w http.ResponseWriter, _ *http.Request) {
		handler = greenlet.Spawn(func() error {
			greenlet.Spawn(func() error { handler.Kill(); return nil }) // it runs only if the stream gives way
			failure = flood(w)
			return nil
		})
		_ = handler.Join() // failure has the outcome
	}, func(t *testing.T, s *site) {
		failure = nil
		s.fetch(must(http.NewRequest(http.MethodHead, s.url, http.NoBody)))
		until(t, "the stream to end", func() bool { return failure != nil })
		wantError(t, "Write", failure, hub.ErrKilled)
	})
}

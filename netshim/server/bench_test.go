package server_test

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
)

// BenchmarkHandler shows what the trip into the hub and back adds to a small response.
func BenchmarkHandler(b *testing.B) {
	hello := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { send(w, "hello") })
	measure := func(b *testing.B, h http.Handler) {
		b.ReportAllocs()
		r := httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/", http.NoBody)
		for b.Loop() {
			h.ServeHTTP(httptest.NewRecorder(), r)
		}
	}
	b.Run("direct", func(b *testing.B) { measure(b, hello) })
	b.Run("hub", func(b *testing.B) {
		hubtest.Run(b, func() {
			h := server.Handler(hello)
			offHub(func() { measure(b, h) })
		})
	})
}

// BenchmarkHTTP1 shows the cost and the allocations of a small request. Its client allocates nothing.
func BenchmarkHTTP1(b *testing.B) { benchmarkHTTP1(b, 0) }

// BenchmarkHTTP1InTime adds a time limit that is never reached.
func BenchmarkHTTP1InTime(b *testing.B) { benchmarkHTTP1(b, ample) }

func benchmarkHTTP1(b *testing.B, limit time.Duration) {
	hubtest.Run(b, func() {
		s := &server.HTTP{RequestTimeout: limit, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/plain")
			send(w, "hello!")
		})}
		addr, _ := serveHTTP(s)
		c := must(netshim.Dial("tcp", addr))
		request, in := []byte(getRoot), bufio.NewReader(c)
		b.ReportAllocs()
		for b.Loop() {
			must(c.Write(request))
			must(in.ReadSlice('!'))
		}
		c.Close()
		must(0, s.Shutdown(ample))
	})
}

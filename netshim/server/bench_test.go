package server_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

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
func BenchmarkHTTP1(b *testing.B) { benchmarkHTTP1(b, new(server.HTTP), ignoreContext) }

// BenchmarkHTTP1Options adds limits that are never reached, and handlers that use their context.
func BenchmarkHTTP1Options(b *testing.B) {
	uses := []struct {
		name string
		use  func(context.Context)
	}{
		{"ignored", ignoreContext},
		{"Err", func(ctx context.Context) { _ = ctx.Err() }},
		{"Done", func(ctx context.Context) { ctx.Done() }},
		{"derived", func(ctx context.Context) {
			_, cancel := context.WithCancel(ctx)
			cancel()
		}},
	}
	for _, c := range uses {
		b.Run("none/"+c.name, func(b *testing.B) { benchmarkHTTP1(b, new(server.HTTP), c.use) })
		b.Run("RequestTimeout/"+c.name, func(b *testing.B) { benchmarkHTTP1(b, &server.HTTP{RequestTimeout: ample}, c.use) })
	}
	b.Run("Limit/ignored", func(b *testing.B) { benchmarkHTTP1(b, &server.HTTP{Limit: 100}, ignoreContext) })
}

func ignoreContext(context.Context) {}

func benchmarkHTTP1(b *testing.B, s *server.HTTP, use func(context.Context)) {
	hubtest.Run(b, func() {
		s.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			use(r.Context())
			w.Header().Set("Content-Type", "text/plain")
			send(w, "hello!")
		})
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

// BenchmarkHTTP2 shows the cost of a small request in HTTP/2, beside net/http's own. Both figures
// include the same client, which keeps several streams open on one connection.
func BenchmarkHTTP2(b *testing.B) {
	hello := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		send(w, "hello!")
	})
	protocols := new(http.Protocols)
	protocols.SetUnencryptedHTTP2(true)
	configure := func(s *http.Server) { s.Protocols = protocols }
	measure := func(b *testing.B, addr string) {
		client := &http.Client{Transport: &http.Transport{Protocols: protocols, MaxConnsPerHost: 1}}
		defer client.CloseIdleConnections()
		b.ReportAllocs()
		b.SetParallelism(8)
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				response, err := client.Get("http://" + addr)
				must(0, err)
				must(io.Copy(io.Discard, response.Body))
				response.Body.Close()
			}
		})
	}
	b.Run("nethttp", func(b *testing.B) {
		s := httptest.NewUnstartedServer(hello)
		configure(s.Config)
		s.Start()
		defer s.Close()
		measure(b, s.Listener.Addr().String())
	})
	b.Run("hub", func(b *testing.B) {
		hubtest.Run(b, func() {
			s := &server.HTTP{Handler: hello, Configure: configure}
			addr, _ := serveHTTP(s)
			offHub(func() { measure(b, addr) })
			must(0, s.Shutdown(ample))
		})
	})
}

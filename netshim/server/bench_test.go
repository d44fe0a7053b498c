package server_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/greenhub/greenhub/hub/hubtest"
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

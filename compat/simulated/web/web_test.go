//go:build patched

// Package web simulates net/http's client and server.
package web

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/greenhub/greenhub/compat/simulated"
	"github.com/greenhub/greenhub/internal/testkit/testcert"
)

func TestHTTP(t *testing.T) { simulated.Explore(t, scenario) }

func TestSeedsShareAProcess(t *testing.T) { simulated.Search(t, scenario) }

// scenario speaks HTTP/1.1 with and without TLS, and HTTP/2 with it.
func scenario() error {
	serverTLS, clientTLS, err := testcert.Generate()
	if err != nil {
		return err
	}
	overTLS := func(http2 bool) *http.Client {
		return &http.Client{Transport: &http.Transport{
			TLSClientConfig:   clientTLS.Clone(),
			ForceAttemptHTTP2: http2,
			// Without it, reading a body outlasts its context while another stream's write is stuck.
			HTTP2: &http.HTTP2Config{WriteByteTimeout: 2 * time.Second},
		}}
	}
	return simulated.CallThroughFaults(func(life int) error { return serve(life, serverTLS.Clone()) },
		post(http.DefaultClient, "http://server/HTTP/1.1"),
		post(overTLS(false), "https://server/HTTP/1.1"),
		post(overTLS(true), "https://server/HTTP/2.0"))
}

// serve answers only a request whose path names its protocol.
func serve(life int, config *tls.Config) error {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, err := io.ReadAll(r.Body)
		if err != nil || r.URL.Path != "/"+r.Proto {
			panic(http.ErrAbortHandler)
		}
		_, _ = w.Write(simulated.Reply(life, request)) // the client may have given up
	})
	failed := make(chan error)
	go func() { failed <- http.ListenAndServe(":80", handler) }()
	go func() {
		failed <- (&http.Server{Handler: handler, TLSConfig: config, ErrorLog: simulated.Log}).ListenAndServeTLS("", "")
	}()
	return <-failed
}

func post(client *http.Client, url string) simulated.Call {
	return func(ctx context.Context, body []byte) ([]byte, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		response, err := client.Do(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		return io.ReadAll(response.Body)
	}
}

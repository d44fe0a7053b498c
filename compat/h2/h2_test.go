//go:build patched

// Package h2 shares a Transport that golang.org/x/net/http2 has configured between hubs.
// A test in the parent directory runs this in a patched build.
package h2

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/net/http2"

	"github.com/greenhub/greenhub/hub"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestEachHubHasItsOwnConnectionAndTheSettings(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != 2 || r.Header.Get("Accept-Encoding") != "" {
			t.Errorf("got %s with the header %v, want HTTP/2 without compression", r.Proto, r.Header)
		}
		_, _ = io.WriteString(w, r.RemoteAddr)
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()

	transport := &http.Transport{TLSClientConfig: server.Client().Transport.(*http.Transport).TLSClientConfig}
	settings, err := http2.ConfigureTransports(transport) //nolint:staticcheck // programs still call it
	if err != nil {
		t.Fatal(err)
	}
	settings.DisableCompression = true //nolint:staticcheck // and set this

	requests := map[string]int{} // by the client's address
	getTwice := func() error {
		for range 2 {
			address, err := get(&http.Client{Transport: transport}, server.URL)
			if err != nil {
				return err
			}
			requests[address]++
		}
		return nil
	}
	inHub := func() error { return hub.Run(getTwice) }
	for _, user := range []func() error{getTwice, inHub, inHub} {
		if err := user(); err != nil {
			t.Fatal(err)
		}
	}
	if len(requests) != 3 {
		t.Errorf("requests came from %v, want one connection for each of three users", requests)
	}
}

func get(client *http.Client, url string) (string, error) {
	response, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return "", fmt.Errorf("reading the body: %w", err)
	}
	return string(body), nil
}

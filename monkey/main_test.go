package monkey_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/monkey"
)

// These tests hold in both builds. Those of cmd/greenhub run them patched.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// site is a server that runs outside the hub, and a client for it.
type site struct {
	*http.Client
	url  string
	base http.RoundTripper
}

// visit runs body as a hub's main greenlet, on each baton and each protocol.
func visit(t *testing.T, handler http.HandlerFunc, body func(t *testing.T, s site)) {
	for _, protocol := range []string{"http1", "http2"} {
		t.Run(protocol, func(t *testing.T) { visitOver(t, protocol, handler, body) })
	}
}

func visitOver(t *testing.T, protocol string, handler http.HandlerFunc, body func(t *testing.T, s site)) {
	for _, baton := range []hub.Baton{hub.ChannelBaton, hub.CoroutineBaton} {
		t.Run(baton.String(), func(t *testing.T) {
			watchdog := time.AfterFunc(30*time.Second, func() { panic(t.Name() + " hangs") })
			defer watchdog.Stop()
			protocols := new(http.Protocols)
			protocols.SetHTTP1(protocol == "http1")
			protocols.SetUnencryptedHTTP2(protocol == "http2")
			server := httptest.NewUnstartedServer(handler)
			server.Config.Protocols = protocols
			server.Start()
			defer server.Close()
			base := &http.Transport{Protocols: protocols}
			defer base.CloseIdleConnections()
			hubtest.Run(t, func() {
				body(t, site{&http.Client{Transport: monkey.Transport(base)}, server.URL, base})
			}, hub.WithBaton(baton))
		})
	}
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_, _ = w.Write(body)
}

// stall never finishes a response. At /body it begins one.
func stall(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/body" {
		w.(http.Flusher).Flush()
	}
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func text(response *http.Response, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func wantText(t *testing.T, want string) func(*http.Response, error) {
	return func(response *http.Response, err error) {
		t.Helper()
		if got, err := text(response, err); got != want || err != nil {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	}
}

func wantErr(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

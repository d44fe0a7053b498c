//nolint:bodyclose // wantText closes them
package monkey_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/monkey"
)

func TestPatchAllAndRestore(t *testing.T) {
	restore := monkey.PatchAll()
	monkey.PatchAll()() // neither patches again nor restores
	if _, ok := http.DefaultTransport.(*http.Transport); !ok {
		t.Errorf("http.DefaultTransport is a %T", http.DefaultTransport)
	}
	visitOver(t, "http1", stall, func(t *testing.T, s site) {
		wantErr(t, greenlet.Timeout(briefly, func() error { _, err := text(http.Get(s.url)); return err }), hub.ErrTimeout)
	})
	restore()
	if http.DefaultClient.Transport != nil {
		t.Errorf("restore left a %T", http.DefaultClient.Transport)
	}
}

func TestPatchAllFollowsDefaultTransport(t *testing.T) {
	defer monkey.PatchAll()()
	defer func(original http.RoundTripper) { http.DefaultTransport = original }(http.DefaultTransport)
	visitOver(t, "http2", echo, func(t *testing.T, s site) { // which the original does not speak
		for _, http.DefaultTransport = range []http.RoundTripper{s.base, monkey.Transport(s.base)} {
			wantText(t, "sent")(http.Post(s.url, "", strings.NewReader("sent")))
		}
		http.DefaultTransport = monkey.Transport(nil)
		if _, err := text(http.Get(s.url)); !strings.Contains(fmt.Sprint(err), "calls itself") {
			t.Errorf("got error %v", err)
		}
	})
}

func TestGoRefusesNil(t *testing.T) {
	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, "needs a function") {
			t.Errorf("recovered %s", got)
		}
	}()
	monkey.Go(nil)
}

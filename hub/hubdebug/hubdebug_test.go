package hubdebug_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubdebug"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// request blocks natively, so a greenlet that calls it stalls its hub meanwhile.
func request(method, target string, hubs ...*hub.Hub) *httptest.ResponseRecorder {
	native.Hide() // in a patched build too
	defer native.Reveal()
	response, done := httptest.NewRecorder(), make(chan struct{})
	go func() {
		defer close(done)
		hubdebug.Handler(hubs...).ServeHTTP(response, httptest.NewRequest(method, target, nil))
	}()
	<-done
	return response
}

func TestAStalledHubIsShown(t *testing.T) {
	const name = `<script>alert("hi")</script>`
	testkit.Run(t, func(t *testing.T) {
		for range 25 {
			greenlet.Spawn(func() error { return timeshim.Sleep(time.Hour) }).SetName(name)
		}
		if err := greenlet.Yield(); err != nil {
			t.Fatal(err)
		}

		page := request(http.MethodGet, "/").Body.String()
		for _, want := range []string{"1 running", "25 waiting in Sleep", "and 5 more", "&lt;script&gt;", "hubdebug_test.go"} {
			if !strings.Contains(page, want) {
				t.Errorf("the page lacks %q", want)
			}
		}
		if strings.Contains(page, "<script") {
			t.Error("a name became markup")
		}

		var dumps []hub.Dump
		if err := json.NewDecoder(request(http.MethodGet, "/?format=json", hub.Current()).Body).Decode(&dumps); err != nil {
			t.Fatal(err)
		}
		if len(dumps) != 1 || len(dumps[0].Greenlets) != 26 || dumps[0].Greenlets[25].Name != name || dumps[0].Stats.Timers != 25 {
			t.Errorf("the JSON holds %+v", dumps)
		}
	}, hub.WithStallThreshold(0))
}

func TestOtherRequests(t *testing.T) {
	for _, c := range []struct {
		method, target string
		status         int
		body           string
	}{
		{http.MethodGet, "/", http.StatusOK, "No hub is running"},
		{http.MethodGet, "/?format=json", http.StatusOK, "[]"},
		{http.MethodGet, "/?format=xml", http.StatusBadRequest, "use html or json"},
		{http.MethodPost, "/", http.StatusMethodNotAllowed, "read-only"},
	} {
		if got := request(c.method, c.target); got.Code != c.status || !strings.Contains(got.Body.String(), c.body) {
			t.Errorf("%s %s: got %d %q, want %d with %q", c.method, c.target, got.Code, got.Body, c.status, c.body)
		}
	}
}

func ExampleHandler() {
	debug := httptest.NewServer(hubdebug.Handler())
	defer debug.Close()
	response, err := debug.Client().Get(debug.URL + "?format=json")
	if err != nil {
		fmt.Println(err)
		return
	}
	defer response.Body.Close()
	fmt.Println(response.Status, response.Header.Get("Content-Type"))
	// Output: 200 OK application/json
}

func TestACancelledRequestIsShownAsText(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		var lock syncshim.Mutex
		var begun syncshim.Event
		released := make(chan struct{})
		wants := []string{"GET /&lt;b&gt;/{id}", ", cancelled</h3>", "greenlet killed: &lt;b&gt;"}
		if monkey.Patched() {
			wants = append(wants, "No cancellation ends this wait at <code>", "greenlet.Context().Done()")
		}
		mux := http.NewServeMux()
		mux.HandleFunc("/<b>/{id}", func(http.ResponseWriter, *http.Request) {
			greenlet.Current().KillCause(errors.New("<b>"))
			begun.Set()
			if monkey.Patched() {
				<-released
			}
			lock.Lock()
			defer lock.Unlock()
		})
		lock.Lock()
		serving := greenlet.Spawn(func() error {
			server.Handler(mux).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/%3Cb%3E/7?token=secret", nil))
			return nil
		})
		if err := begun.Wait(); err != nil {
			t.Fatal(err)
		}
		page := request(http.MethodGet, "/").Body.String()
		for _, want := range wants {
			if !strings.Contains(page, want) {
				t.Errorf("the page lacks %q", want)
			}
		}
		if all := page + request(http.MethodGet, "/?format=json").Body.String(); strings.Contains(all, "secret") {
			t.Error("the query is shown")
		}
		close(released)
		lock.Unlock()
		if err := serving.Join(); err != nil {
			t.Error(err)
		}
	})
}

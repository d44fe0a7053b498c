package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func call(lobby *room, method, target, body string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	routes(lobby).ServeHTTP(response, httptest.NewRequestWithContext(context.Background(), method, target, strings.NewReader(body)))
	return response
}

func TestPollsGetAPostAsTextOverHTTP(t *testing.T) {
	const text = "<b>1 & 2</b>"
	testkit.Run(t, func(t *testing.T) {
		listener, err := netshim.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		handler := routes(new(room))
		var arrivals syncshim.Semaphore
		srv := &server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			arrivals.Release() // this does not switch, so a poll parks before the test goes on
			handler.ServeHTTP(w, r)
		})}
		greenlet.Spawn(func() error { return srv.Serve(listener) })
		client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
		send := func(method, path, body string) ([]byte, error) {
			return hub.Offload(func(ctx context.Context) ([]byte, error) {
				req, err := http.NewRequestWithContext(ctx, method, "http://"+listener.Addr().String()+path, strings.NewReader(body))
				if err != nil {
					return nil, err
				}
				response, err := client.Do(req)
				if err != nil {
					return nil, err
				}
				defer response.Body.Close()
				return io.ReadAll(response.Body)
			})
		}
		poll := func() ([]byte, error) { return send("GET", "/messages?after=0", "") }
		polls := []*greenlet.Future[[]byte]{greenlet.Async(poll), greenlet.Async(poll)}
		for range polls {
			check(t, arrivals.Acquire())
		}
		_, err = send("POST", "/messages", text)
		check(t, err)
		for _, p := range polls {
			body, err := p.Get()
			check(t, err)
			var got []message
			check(t, json.Unmarshal(body, &got))
			if !slices.Equal(got, []message{{1, text}}) || strings.Contains(string(body), "<") {
				t.Errorf("polled %s, want the message with its markup escaped", body)
			}
		}
		if body, err := send("GET", "/", ""); err != nil || !strings.Contains(string(body), "chat.js") || strings.Contains(string(body), text) {
			t.Errorf("the page is %q, %v; want it fixed, with no message in it", body, err)
		}
	})
}

func TestPollEndsOnAPostItsLimitOrClose(t *testing.T) {
	clock := hubtest.NewClock()
	hubtest.Run(t, func() {
		var lobby room
		wantPoll := func(after, want string, wait time.Duration) {
			t.Helper()
			start := clock.Elapsed()
			got := call(&lobby, "GET", "/messages?after="+after, "").Body.String()
			if waited := clock.Elapsed() - start; got != want+"\n" || waited != wait {
				t.Errorf("got %q after %v, want %q after %v", got, waited, want, wait)
			}
		}
		const first = `[{"id":1,"text":"hi"}]`
		timeshim.AfterFunc(time.Second, func() { lobby.post("hi") })
		wantPoll("0", first, time.Second)
		wantPoll("99", first, 0)
		wantPoll("1", "[]", pollLimit)
		timeshim.AfterFunc(time.Second, lobby.close)
		wantPoll("1", "[]", time.Second)
	}, hub.WithClock(clock))
}

func TestHistoryIsBounded(t *testing.T) {
	var lobby room
	for range history + 5 {
		lobby.post("x")
	}
	if got, err := lobby.after(0); err != nil || len(got) != history || got[0].ID != 6 {
		t.Errorf("got %v, %v; want the last %d messages", got, err, history)
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	var lobby room
	for _, bad := range [][3]string{
		{"POST", "/messages", ""},
		{"POST", "/messages", strings.Repeat("x", maxMessage+1)},
		{"GET", "/messages?after=-1", ""},
		{"GET", "/messages", ""},
	} {
		if got := call(&lobby, bad[0], bad[1], bad[2]).Code; got != http.StatusBadRequest {
			t.Errorf("%s %s with %d bytes: status %d, want 400", bad[0], bad[1], len(bad[2]), got)
		}
	}
}

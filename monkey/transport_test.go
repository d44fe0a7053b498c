//nolint:bodyclose // wantText closes them
package monkey_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/syncshim"
)

const briefly = 10 * time.Millisecond

func TestOnlyTheCallerParks(t *testing.T) {
	// Each step of the response waits for another greenlet than the caller.
	step := make(chan struct{})
	handler := func(w http.ResponseWriter, _ *http.Request) {
		<-step
		w.(http.Flusher).Flush()
		<-step
		fmt.Fprint(w, "done")
	}
	visit(t, handler, func(t *testing.T, s site) {
		defer hub.Current().Hold()()
		advance := func() error { return hub.Send(step, struct{}{}) }
		greenlet.Spawn(advance)
		response, err := s.Get(s.url)
		greenlet.Spawn(advance)
		wantText(t, "done")(response, err)
	})
}

func TestCancellation(t *testing.T) {
	visit(t, stall, func(t *testing.T, s site) {
		for _, path := range []string{"/header", "/body"} {
			fetch := func() error { _, err := text(s.Get(s.url + path)); return err }
			wantErr(t, greenlet.Timeout(briefly, fetch), hub.ErrTimeout)

			var seen error
			victim := greenlet.Spawn(func() error { seen = fetch(); return seen })
			wantErr(t, greenlet.Yield(), nil)
			greenlet.SpawnLater(briefly, func() error { victim.Kill(); return nil })
			wantErr(t, victim.Wait(), nil)
			wantErr(t, seen, hub.ErrKilled)

			impatient := http.Client{Transport: s.Transport, Timeout: briefly}
			_, err := text(impatient.Get(s.url + path))
			wantErr(t, err, context.DeadlineExceeded)
		}
	})
}

func TestTimeoutReachesABodyRead(t *testing.T) {
	visit(t, stall, func(t *testing.T, s site) {
		response, err := s.Get(s.url + "/body")
		wantErr(t, err, nil)
		wantErr(t, greenlet.Timeout(briefly, func() error { _, err := text(response, nil); return err }), hub.ErrTimeout)
	})
}

func TestBodyOutlivesTheScopeOfItsRequest(t *testing.T) {
	step := make(chan struct{}, 1)
	handler := func(w http.ResponseWriter, _ *http.Request) {
		w.(http.Flusher).Flush()
		<-step
		fmt.Fprint(w, "late")
	}
	visit(t, handler, func(t *testing.T, s site) {
		var response *http.Response
		err := greenlet.Timeout(time.Hour, func() (err error) { response, err = s.Get(s.url); return err })
		step <- struct{}{}
		wantText(t, "late")(response, err)
	})
}

func TestRedirectRepeatsTheBody(t *testing.T) {
	handler := func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/echo" {
			_, _ = io.Copy(io.Discard, r.Body)
			http.Redirect(w, r, "/echo", http.StatusTemporaryRedirect)
			return
		}
		echo(w, r)
	}
	visit(t, handler, func(t *testing.T, s site) {
		response, err := s.Post(s.url, "", strings.NewReader("again"))
		wantText(t, "again")(response, err)
		if err == nil && response.Request.URL.Path != "/echo" {
			t.Errorf("the response is to %v", response.Request.URL)
		}
	})
}

func TestConnectionsAreReusedUntilClosed(t *testing.T) {
	handler := func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/empty" {
			fmt.Fprint(w, r.RemoteAddr)
		}
	}
	visitOver(t, "http1", handler, func(t *testing.T, s site) {
		first, err := text(s.Get(s.url))
		wantErr(t, err, nil)
		wantText(t, "")(s.Get(s.url + "/empty"))
		wantText(t, first)(s.Get(s.url))
		s.CloseIdleConnections()
		if next, err := text(s.Get(s.url)); next == first || err != nil {
			t.Errorf("after CloseIdleConnections: %q, %v; before: %q", next, err, first)
		}
	})
}

func TestUpgrade(t *testing.T) {
	handler := func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := w.(http.Hijacker).Hijack()
		if err != nil {
			panic(err)
		}
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		_, _ = io.Copy(conn, conn)
	}
	visitOver(t, "http1", handler, func(t *testing.T, s site) {
		upgrade := func() io.ReadWriteCloser {
			request, _ := http.NewRequest(http.MethodGet, s.url, nil)
			request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"echo"}}
			response, err := s.Do(request)
			wantErr(t, err, nil)
			return response.Body.(io.ReadWriteCloser)
		}
		conn := upgrade()
		defer conn.Close()
		greenlet.Spawn(func() error { // runs once the read below has parked
			fmt.Fprint(conn, "ping")
			return conn.(interface{ CloseWrite() error }).CloseWrite()
		})
		if got, err := io.ReadAll(conn); string(got) != "ping" || err != nil {
			t.Errorf("read %q, %v", got, err)
		}

		silent := upgrade()
		defer silent.Close()
		wantErr(t, greenlet.Timeout(briefly, func() error { _, err := io.ReadAll(silent); return err }), hub.ErrTimeout)
	})
}

func TestCallbacksMayCloseButNotRequest(t *testing.T) {
	visit(t, stall, func(t *testing.T, s site) {
		response, err := s.Get(s.url + "/body")
		wantErr(t, err, nil)
		var failure syncshim.Result[error]
		hub.Microtask(func() {
			_ = response.Body.Close()
			_, err := text(s.Get(s.url))
			failure.Set(err)
		})
		err, _ = failure.Get()
		wantErr(t, err, hub.ErrCannotBlock)
	})
}

func TestPlainGoroutinesShareTheClient(t *testing.T) {
	visit(t, echo, func(t *testing.T, s site) {
		defer hub.Current().Hold()()
		wantText(t, "green")(s.Post(s.url, "", strings.NewReader("green")))
		var done syncshim.Event
		monkey.Go(func() {
			defer done.Set()
			if hub.Current() != nil {
				t.Error("Go made a greenlet")
			}
			wantText(t, "plain")(s.Post(s.url, "", strings.NewReader("plain")))
		})
		wantErr(t, done.Wait(), nil)
	})
}

func TestBaseThatReturnsNothing(t *testing.T) {
	nothing := roundTripFunc(func(*http.Request) (*http.Response, error) { return nil, nil })
	client := http.Client{Transport: monkey.Transport(nothing)}
	if _, err := text(client.Get("http://127.0.0.1/")); !strings.Contains(fmt.Sprint(err), "nil *Response") {
		t.Errorf("got error %v", err)
	}
}

func TestRequestThatSucceedsIsNotCutShort(t *testing.T) {
	base := roundTripFunc(func(r *http.Request) (*http.Response, error) {
		<-r.Context().Done()
		_ = greenlet.Yield() // in a patched build this fails, on the caller's greenlet
		return &http.Response{Body: http.NoBody}, nil
	})
	wantErr(t, hub.Run(func() error {
		expired, err := greenlet.MoveOnAfter(50*time.Millisecond, func() error {
			response, err := monkey.Transport(base).RoundTrip(new(http.Request))
			if err != nil {
				return err
			}
			return response.Body.Close()
		})
		if expired {
			t.Error("MoveOnAfter says that it cut the request short")
		}
		return err
	}), nil)
}

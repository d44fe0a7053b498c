//go:build linux

package main

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/jackc/pgx/v5"

	"github.com/greenhub/greenhub/internal/testkit/servers"
)

func TestEveryHubHasAChangeOnceItIsAnswered(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database string) {
		const writers, rounds = 4, 15
		s := start(t, database)
		s.get("/prices/tea").want(t, http.StatusNotFound)
		watchers := []*websocket.Conn{s.watch(), s.watch(), s.watch(), s.watch()}

		var clients sync.WaitGroup
		for range writers {
			clients.Go(func() {
				for round := range rounds {
					saved := s.put("tea", 100+round).want(t, http.StatusOK).price()
					for range hubs {
						if got := s.get("/prices/tea"); got.price().Version < saved.Version {
							t.Errorf("got %v after %v was saved", got, saved)
						}
					}
				}
			})
		}
		clients.Wait()

		for _, conn := range watchers {
			versions := map[int64]bool{}
			for range writers * rounds {
				var change price
				if err := conn.ReadJSON(&change); err != nil || versions[change.Version] {
					t.Fatalf("a watcher got %v, error %v, after %d changes", change, err, len(versions))
				}
				versions[change.Version] = true
			}
			conn.Close()
		}
		s.stop()
	})
}

func TestSIGTERMLetsWorkFinish(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, database string) {
		const comparisons = 8
		rival := newSlowRival(t)
		s := start(t, database, "-rival=http://"+rival.host)
		watchers := []*websocket.Conn{s.watch(), s.watch(), s.watch(), s.watch()}
		var clients sync.WaitGroup
		for range comparisons {
			clients.Go(func() { s.get("/prices/tea/rivals").want(t, http.StatusOK, `"cents":999`) })
		}
		eventually(t, "the rival to be asked", func() bool { return len(rival.asked) == comparisons })
		finishPut := beginPut(t, s, `{"cents":350}`)

		s.terminate()
		for _, conn := range watchers {
			if _, _, err := conn.ReadMessage(); !websocket.IsCloseError(err, websocket.CloseGoingAway) {
				t.Errorf("a watcher got %v, want a goodbye", err)
			}
		}
		close(rival.release)
		clients.Wait()
		finishPut()
		s.wantCleanExit()

		s = start(t, database)
		s.get("/prices/tea").want(t, http.StatusOK, `{"item":"tea","cents":350,"version":1}`)
		s.stop()
	})
}

// beginPut returns once the handler is waiting for the body.
func beginPut(t *testing.T, s *service, body string) (finish func()) {
	conn := must(net.Dial("tcp", s.api))
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(waitLimit))
	replies := bufio.NewReader(conn)
	exchange := func(text string, want int) {
		fmt.Fprint(conn, text)
		response, err := http.ReadResponse(replies, nil)
		if err != nil || response.StatusCode != want {
			t.Fatalf("the PUT got %v, error %v; want status %d", response, err, want)
		}
		response.Body.Close()
	}
	const header = "PUT /prices/tea HTTP/1.1\r\nHost: shop\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n"
	exchange(fmt.Sprintf(header, len(body)), http.StatusContinue)
	return func() { exchange(body, http.StatusOK) }
}

func TestComparisonLeavesOutWhoFailsOrIsLate(t *testing.T) {
	prompt, empty, late := start(t, newFile(t)), start(t, newFile(t)), newSlowRival(t)
	prompt.put("tea", 320).want(t, http.StatusOK)
	s := start(t, newFile(t), "-timeout=4s", "-rival=http://"+late.host, "-rival=http://"+empty.api, "-rival=http://"+prompt.api)
	s.get("/prices/tea/rivals").want(t, http.StatusOK,
		prompt.api+`":{"item":"tea","cents":320,`, empty.api+`":null`, late.host+`":null`)
	s.stop()
}

func TestAWriteThatTimesOutChangesNothing(t *testing.T) {
	url := servers.Postgres(t)
	s := start(t, "-postgres="+url, "-timeout=2s")
	s.put("tea", 350).want(t, http.StatusOK)
	watcher := s.watch()

	other := must(pgx.Connect(t.Context(), url))
	defer other.Close(t.Context())
	must(other.Exec(t.Context(), "begin; lock table prices"))
	var clients sync.WaitGroup
	for range 2 * hubs * connsPerHub { // so that some wait for a connection
		clients.Go(func() { s.put("tea", 1).want(t, http.StatusServiceUnavailable) })
		clients.Go(func() { s.get("/prices/tea").want(t, http.StatusServiceUnavailable) })
	}
	clients.Wait()
	must(other.Exec(t.Context(), "commit"))

	s.put("tea", 360).want(t, http.StatusOK, `"version":2`)
	s.get("/prices/tea").want(t, http.StatusOK, `"cents":360`)
	var change price
	if err := watcher.ReadJSON(&change); err != nil || change.Cents != 360 {
		t.Errorf("a watcher older than the time limit got %v, error %v", change, err)
	}
	watcher.Close()
	s.stop()
}

func TestAdminPages(t *testing.T) {
	s := start(t, newFile(t))
	s.put("tea", 350).want(t, http.StatusOK)
	send("GET", s.admin+"/metrics", "").want(t, http.StatusOK,
		`http_request_duration_seconds_count{route="PUT /prices/{item}",status="200"} 1`,
		`greenhub_switches_total{hub="3"}`, "go_goroutines")
	send("GET", s.admin+"/debug/hubs", "").want(t, http.StatusOK, "Hub 4")
	s.get("/metrics").want(t, http.StatusNotFound)
	s.stop()
	if !strings.Contains(s.output(), `"msg":"request","method":"PUT","path":"/prices/tea","status":200`) {
		t.Error("the request is not in the log")
	}
}

func TestBadRequests(t *testing.T) {
	s := start(t, newFile(t))
	for _, path := range []string{"Tea", strings.Repeat("a", 65), "a%2Fb/rivals"} {
		s.get("/prices/"+path).want(t, http.StatusBadRequest, "lower-case letters")
	}
	for _, body := range []string{"", "350", "{}", `{"cents":-1}`, `{"cents":1.5}`, strings.Repeat(" ", maxMessage) + `{"cents":1}`} {
		send("PUT", s.api+"/prices/tea", body).want(t, http.StatusBadRequest, "want a body")
	}
	s.get("/changes").want(t, http.StatusBadRequest)
	s.stop()
}

func TestBadFlags(t *testing.T) {
	file := newFile(t)
	running := start(t, file)
	for _, c := range []struct {
		flag string
		code int
		want string
	}{
		{file, 1, "another process has"},
		{"-listen=" + running.api, 1, "address already in use"},
		{"-postgres=postgres://shop:secret@127.0.0.1:port", 1, "cannot parse"},
		{"-timeout=0", 1, "give a positive time"},
		{"-rival=shop", 2, "want a URL"},
	} {
		s := launch(t, newFile(t), c.flag)
		s.wantExit(c.code)
		if output := s.output(); !strings.Contains(output, c.want) || strings.Contains(output, "secret") {
			t.Errorf("%s printed %q, want %q and no password", c.flag, output, c.want)
		}
	}
}

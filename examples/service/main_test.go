//go:build unix

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gorilla/websocket"
)

const (
	childVariable = "GREENHUB_TEST_SERVICE"
	patience      = time.Minute
)

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		main()
		return
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A service is the program, running in a child process.
type service struct {
	*exec.Cmd
	t       *testing.T
	address string
	log     chan string // its lines
}

func start(t *testing.T, checker http.HandlerFunc, limit time.Duration) *service {
	other := httptest.NewServer(checker)
	t.Cleanup(other.Close)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	s := &service{t: t, log: make(chan string, 1<<16)}
	s.Cmd = exec.CommandContext(ctx, must(os.Executable()), "-listen=127.0.0.1:0", "-checker="+other.URL, "-limit="+limit.String())
	s.Env = append(os.Environ(), childVariable+"=1")
	lines := bufio.NewScanner(must(s.StderrPipe()))
	must(0, s.Start())
	t.Cleanup(func() { _ = s.Wait() }) // it reports the kill
	go func() {
		defer close(s.log)
		for lines.Scan() {
			s.log <- lines.Text()
		}
	}()
	s.address = s.awaitLog("listening address=")
	return s
}

// awaitLog returns the rest of the next line that has these words.
func (s *service) awaitLog(words string) string {
	s.t.Helper()
	for line := range s.log {
		if _, rest, found := strings.Cut(line, words); found {
			return rest
		}
	}
	s.t.Fatalf("the service ended without logging %q", words)
	return ""
}

func (s *service) vote(voter, choice string, want int) {
	s.t.Helper()
	ballot := fmt.Sprintf(`{"voter":%q,"choice":%q}`, voter, choice)
	response, err := http.Post("http://"+s.address+"/votes", "application/json", strings.NewReader(ballot))
	if err != nil {
		s.t.Error(err)
		return
	}
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err != nil || response.StatusCode != want {
		s.t.Errorf("%s's vote: %s %s, %v; want %d", voter, response.Status, body, err, want)
	}
}

func (s *service) watch() *websocket.Conn {
	conn, response, err := new(websocket.Dialer).Dial("ws://"+s.address+"/live", nil)
	must(0, err)
	must(0, response.Body.Close())
	s.t.Cleanup(func() { conn.Close() })
	return conn
}

func TestVotes(t *testing.T) {
	s := start(t, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("voter") == "eve" {
			w.WriteHeader(http.StatusNotFound)
		}
	}, patience)
	s.vote("ada", "tea", http.StatusOK)
	s.vote("ada", "tea", http.StatusConflict)
	s.vote("eve", "tea", http.StatusForbidden)
	s.vote("bob", "", http.StatusBadRequest)
	response, err := http.Get("http://" + s.address + "/votes")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if totals := string(must(io.ReadAll(response.Body))); totals != `{"tea":1}`+"\n" {
		t.Errorf("the totals are %s", totals)
	}
	s.awaitLog("request method=GET path=/votes")
}

func TestASilentCheckerMeans503(t *testing.T) {
	s := start(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, 50*time.Millisecond)
	s.vote("ada", "tea", http.StatusServiceUnavailable)
}

func TestASlowClientIsDroppedAndDelaysNobody(t *testing.T) {
	s := start(t, func(http.ResponseWriter, *http.Request) {}, patience)
	slow, quick := s.watch(), s.watch()
	// The totals grow to 18 kB, which fills the slow client's socket within some hundred votes.
	for i := 0; slow.WriteMessage(websocket.PingMessage, nil) == nil && !t.Failed(); i++ {
		s.vote(fmt.Sprint(i), fmt.Sprintf("%900d", i%20), http.StatusOK)
		if _, _, err := quick.ReadMessage(); err != nil {
			t.Fatalf("after %d votes: %v", i, err)
		}
	}
	s.awaitLog("dropped a slow client")
}

func TestSIGTERMLetsAVoteFinish(t *testing.T) {
	asked, answer := make(chan bool), make(chan bool)
	s := start(t, func(_ http.ResponseWriter, r *http.Request) {
		close(asked)
		select {
		case <-answer:
		case <-r.Context().Done():
		}
	}, patience)
	watcher, voted := s.watch(), make(chan bool)
	go func() {
		defer close(voted)
		s.vote("ada", "tea", http.StatusOK)
	}()
	select {
	case <-asked:
	case <-voted:
		t.Fatal("the checker was not asked")
	}
	must(0, s.Process.Signal(syscall.SIGTERM))
	if _, _, err := watcher.ReadMessage(); !websocket.IsCloseError(err, websocket.CloseGoingAway) {
		t.Errorf("the watcher got %v", err)
	}
	close(answer)
	<-voted
	if err := s.Wait(); err != nil {
		t.Errorf("the service ended with %v", err)
	}
}

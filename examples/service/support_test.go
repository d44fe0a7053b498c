//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/greenhub/greenhub/internal/testkit/servers"
)

const (
	waitLimit = time.Minute // bounds every wait, and is no speed target
	hubs      = 4
)

var buildDir string

func TestMain(m *testing.M) {
	buildDir = must(os.MkdirTemp("", "greenhub-service-"))
	defer os.RemoveAll(buildDir)
	m.Run()
}

// program is built with -race if the tests are, and so shares their compiled packages.
var program = sync.OnceValue(func() string {
	ctx, cancel := context.WithTimeout(context.Background(), 9*time.Minute)
	defer cancel()
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	path := filepath.Join(buildDir, "service")
	build := exec.CommandContext(ctx, "go", "tool", "greenhub", "build", fmt.Sprint("-race=", race), "-o", path, ".")
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%s: %v\n%s", build, err, output))
	}
	return path
})

// must is for what fails only on a broken machine.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitLimit); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// onBothDatabases gives test the flag for an empty database of each kind.
func onBothDatabases(t *testing.T, test func(t *testing.T, database string)) {
	t.Run("embedded", func(t *testing.T) { test(t, newFile(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, "-postgres="+servers.Postgres(t)) })
}

func newFile(t *testing.T) string { return "-file=" + filepath.Join(t.TempDir(), "prices.db") }

// A service is the built program, running.
type service struct {
	t          *testing.T
	cmd        *exec.Cmd
	log        string
	exited     chan struct{}
	api, admin string
}

// launch starts the program, which ends with the test even if that crashes.
func launch(t *testing.T, args ...string) *service {
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	args = append([]string{"-listen=127.0.0.1:0", "-admin=127.0.0.1:0", "-timeout=" + waitLimit.String()}, args...)
	s := &service{t: t, cmd: exec.CommandContext(t.Context(), program(), args...), log: log.Name(), exited: make(chan struct{})}
	s.cmd.Env = append(os.Environ(), fmt.Sprint("GOMAXPROCS=", hubs), "GORACE=atexit_sleep_ms=0")
	s.cmd.Stderr = log
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := s.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(s.exited)
		_ = s.cmd.Wait() // wantExit looks at the state
	}()
	t.Cleanup(func() {
		<-s.exited
		if output := s.output(); t.Failed() {
			t.Logf("the log ends:\n%s", output[max(0, len(output)-4000):])
		}
	})
	return s
}

// start returns once every hub runs.
func start(t *testing.T, args ...string) *service {
	s := launch(t, args...)
	eventually(t, "the first line of the log", func() bool { return strings.Contains(s.output(), "\n") })
	var first struct{ Msg, API, Admin string }
	_ = json.NewDecoder(strings.NewReader(s.output())).Decode(&first)
	if first.Msg != "listening" {
		t.Fatal("the service did not start")
	}
	s.api = first.API
	s.admin = first.Admin
	eventually(t, "every hub", func() bool { return strings.Count(s.metrics(), "\ngreenhub_greenlets{") == hubs })
	return s
}

func (s *service) output() string { return string(must(os.ReadFile(s.log))) }

func (s *service) metrics() string { return send("GET", s.admin+"/metrics", "").body }

func (s *service) terminate() {
	if err := s.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		s.t.Fatal(err)
	}
}

func (s *service) wantExit(code int) {
	s.t.Helper()
	select {
	case <-s.exited:
	case <-time.After(waitLimit):
		s.t.Fatal("the service did not exit")
	}
	if got := s.cmd.ProcessState.ExitCode(); got != code { // a data race makes it 66
		s.t.Fatalf("the exit code is %d, want %d", got, code)
	}
}

// wantCleanExit also checks that the log is all JSON, and has no failure from a hub.
func (s *service) wantCleanExit() {
	s.t.Helper()
	s.wantExit(0)
	var entry struct{ Level, Msg string }
	for line := range strings.Lines(s.output()) {
		err := json.Unmarshal([]byte(line), &entry)
		if err != nil || entry.Level == "ERROR" && entry.Msg != "request" {
			s.t.Errorf("the log has %s", line)
		}
	}
	if entry.Msg != "stopped" {
		s.t.Errorf("the log ends in %q", entry.Msg)
	}
}

func (s *service) stop() {
	s.t.Helper()
	s.terminate()
	s.wantCleanExit()
}

func (s *service) get(path string) reply { return send("GET", s.api+path, "") }

func (s *service) put(item string, cents int) reply {
	return send("PUT", s.api+"/prices/"+item, fmt.Sprintf(`{"cents":%d}`, cents))
}

func (s *service) watch() *websocket.Conn {
	conn, response, err := websocket.DefaultDialer.Dial("ws://"+s.api+"/changes", nil)
	if err != nil {
		s.t.Fatal(err)
	}
	response.Body.Close()
	s.t.Cleanup(func() { conn.Close() })
	_ = conn.SetReadDeadline(time.Now().Add(waitLimit))
	return conn
}

// client makes a connection for each request, so that requests spread over the hubs.
var client = &http.Client{Timeout: waitLimit, Transport: &http.Transport{DisableKeepAlives: true}}

// A reply with no status has the error as its body.
type reply struct {
	status int
	body   string
}

func send(method, address, body string) reply {
	response, err := client.Do(must(http.NewRequest(method, "http://"+address, strings.NewReader(body))))
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return reply{body: err.Error()}
	}
	return reply{response.StatusCode, string(text)}
}

func (r reply) want(t *testing.T, status int, phrases ...string) reply {
	t.Helper()
	if r.status != status {
		t.Errorf("got %d %q, want status %d", r.status, r.body, status)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.body, phrase) {
			t.Errorf("no %q in %q", phrase, r.body)
		}
	}
	return r
}

func (r reply) price() (p price) {
	_ = json.Unmarshal([]byte(r.body), &p) // any other answer is the zero price
	return p
}

// A slowRival answers only once it is released.
type slowRival struct {
	host           string
	asked, release chan struct{}
}

func newSlowRival(t *testing.T) *slowRival {
	rival := &slowRival{asked: make(chan struct{}, 100), release: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		rival.asked <- struct{}{}
		select {
		case <-rival.release:
			fmt.Fprint(w, `{"item":"tea","cents":999,"version":1}`)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	rival.host = server.Listener.Addr().String()
	return rival
}

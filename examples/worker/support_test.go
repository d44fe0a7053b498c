//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/greenhub/greenhub/internal/testkit"
)

// waitLimit bounds every wait. It is no speed target.
const waitLimit = 2 * time.Minute

var buildDir string

func TestMain(m *testing.M) {
	logging.Disable()
	var err error
	buildDir, err = os.MkdirTemp("", "greenhub-worker-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

// patchedBinary uses -race if the test does, which also shares the patched
// standard library with the other tests in the build cache.
var patchedBinary = sync.OnceValues(func() (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 9*time.Minute) // a first run compiles that library
	defer cancel()
	info, ok := debug.ReadBuildInfo()
	race := ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	path := filepath.Join(buildDir, "worker")
	build := exec.CommandContext(ctx, "go", "tool", "greenhub", "build", fmt.Sprint("-race=", race), "-o", path, ".")
	build.WaitDelay = time.Second
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", build, err, output)
	}
	return path, nil
})

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitLimit); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// A process is a child that ends with the test, even if that crashes.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

func start(t *testing.T, program string, args ...string) *process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check(t, err)
	defer log.Close()
	p := &process{t, exec.CommandContext(t.Context(), program, args...), log.Name(), make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	p.cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(t, p.cmd.Start())
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // requireExit looks at the state
	}()
	t.Cleanup(func() {
		<-p.exited
		output := p.output()
		if _, report, raced := strings.Cut(output, "WARNING: DATA RACE"); raced { // a killed process has no exit code to tell
			t.Errorf("data race in %s:%s", p.cmd, report)
		} else if t.Failed() {
			t.Logf("%s ended with:\n%s", p.cmd, output[max(0, len(output)-2000):])
		}
	})
	return p
}

func (p *process) output() string {
	text, err := os.ReadFile(p.log)
	check(p.t, err)
	return string(text)
}

func (p *process) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// prints waits for text, and reports false if p exits without it.
func (p *process) prints(text string) bool {
	p.t.Helper()
	eventually(p.t, fmt.Sprintf("the output %q", text), func() bool { return !p.alive() || strings.Contains(p.output(), text) })
	return strings.Contains(p.output(), text)
}

func (p *process) requireOutput(text string) {
	p.t.Helper()
	if !p.prints(text) {
		p.t.Fatalf("%s exited without printing %q", p.cmd, text)
	}
}

func (p *process) signal(sig syscall.Signal) {
	p.t.Helper()
	check(p.t, p.cmd.Process.Signal(sig))
}

// requireExit waits for p to exit with code, which is -1 for a signal.
func (p *process) requireExit(code int) {
	p.t.Helper()
	eventually(p.t, "an exit", func() bool { return !p.alive() })
	if got := p.cmd.ProcessState.ExitCode(); got != code {
		p.t.Fatalf("%s exited with %d, want %d", p.cmd, got, code)
	}
}

// name returns the name that a worker has given itself.
func (p *process) name() string {
	return regexp.MustCompile(`working name=(\S+)`).FindStringSubmatch(p.output())[1]
}

func startBinary(t *testing.T, args ...string) *process {
	t.Helper()
	binary, err := patchedBinary()
	check(t, err)
	return start(t, binary, args...)
}

// A rig is a private Redis, and a connection to its default queue.
type rig struct {
	*queue
	t                   *testing.T
	server              *process
	dir, port, password string
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{t: t, dir: t.TempDir(), password: rand.Text()}
	for try := 1; r.server == nil || !r.server.alive(); try++ { // another process may take the port first
		if try > 3 {
			t.Fatal("redis-server does not start")
		}
		r.port = freePort(t)
		r.startRedis()
	}
	var err error
	r.queue, err = openQueue(t.Context(), r.url()+"?read_timeout="+waitLimit.String(), "default")
	check(t, err)
	t.Cleanup(func() { r.client.Close() })
	return r
}

func freePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	check(t, err)
	return port
}

func (r *rig) url() string { return "redis://:" + r.password + "@127.0.0.1:" + r.port }

func (r *rig) startRedis() (ready bool) {
	r.t.Helper()
	r.server = start(r.t, testkit.NeedProgram(r.t, "redis-server"), "--bind", "127.0.0.1", "--port", r.port,
		"--requirepass", r.password, "--dir", r.dir, "--save", "", "--appendonly", "yes", "--appendfsync", "no")
	return r.server.prints("Ready to accept connections")
}

func (r *rig) stopRedis() {
	r.t.Helper()
	r.server.signal(syscall.SIGTERM)
	r.server.requireExit(0)
}

func (r *rig) restartRedis() {
	r.t.Helper()
	if !r.startRedis() {
		r.t.Fatal("redis-server does not start again")
	}
	eventually(r.t, "a new connection", func() bool { return r.client.Ping(r.t.Context()).Err() == nil })
}

// run runs a subcommand that must succeed, and returns its output.
func (r *rig) run(command string, args ...string) string {
	r.t.Helper()
	p := startBinary(r.t, append([]string{command, "-redis", r.url()}, args...)...)
	p.requireExit(0)
	return p.output()
}

// worker starts one whose limits are out of the way unless flags say otherwise.
func (r *rig) worker(flags ...string) *process {
	r.t.Helper()
	args := []string{"work", "-redis", r.url(), "-soft=1h", "-hard=2h", "-grace=1h", "-lease=1h", "-backoff=1ms"}
	p := startBinary(r.t, append(args, flags...)...)
	p.requireOutput("working name=")
	return p
}

func (r *rig) snapshot() status {
	r.t.Helper()
	s, err := r.status(r.t.Context())
	check(r.t, err)
	return s
}

// awaitTicks waits until a worker's heartbeats show that it has run for n more ticks.
func (r *rig) awaitTicks(worker *process, n int) {
	r.t.Helper()
	leaseEnd := func() time.Time {
		score, err := r.client.ZScore(r.t.Context(), r.key("workers"), worker.name()).Result()
		check(r.t, err)
		return time.UnixMilli(int64(score))
	}
	until := leaseEnd().Add(time.Duration(n) * tick)
	eventually(r.t, "more heartbeats", func() bool { return !leaseEnd().Before(until) })
}

type counts struct{ waiting, running, retrying, done, dead int64 }

func (r *rig) counts() counts {
	r.t.Helper()
	s := r.snapshot()
	return counts{s.waiting, s.running, s.retrying, s.done, s.dead}
}

func (r *rig) await(want counts) {
	r.t.Helper()
	eventually(r.t, fmt.Sprintf("%+v", want), func() bool { return r.counts() == want })
}

func (r *rig) require(want counts) {
	r.t.Helper()
	if got := r.counts(); got != want {
		r.t.Fatalf("the queue has %+v, want %+v", got, want)
	}
}

// requireFiled fails unless a stream has that attempt at a job, with text in its note.
func (r *rig) requireFiled(stream, arg string, attempt int, text string) {
	r.t.Helper()
	entries, err := r.client.XRange(r.t.Context(), r.key(stream), "-", "+").Result()
	check(r.t, err)
	for _, entry := range entries {
		if j := decodeJob(entry); j.arg == arg && j.attempt == attempt && strings.Contains(entry.Values["note"].(string), text) {
			return
		}
	}
	r.t.Errorf("%s has no attempt %d at %q that says %q: %v", stream, attempt, arg, text, entries)
}

//go:build linux && !basepatch

package patched

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"math"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
	"unsafe"
	"weak"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/timeshim"
)

// tracedRun returns the events of a run that must pass.
func tracedRun(t *testing.T, body func()) string {
	t.Helper()
	needPatch(t)
	var trace strings.Builder
	if err := sim.Run(1, func() error { body(); return nil }, sim.WithTrace(&trace)); err != nil {
		t.Fatal(err)
	}
	return trace.String()
}

// booted returns a new host, once fn has run on it as far as it can.
func booted(name string, fn func()) *sim.Host {
	h := sim.NewHost(name, func() error { fn(); return nil })
	time.Sleep(time.Second)
	return h
}

func TestASimulatedCallHasLinuxsSecondResult(t *testing.T) {
	secondResults := func() [2]uintptr {
		var name syscall.Utsname
		_, passed, _ := syscall.Syscall(syscall.SYS_UNAME, uintptr(unsafe.Pointer(&name)), 7, 8)
		_, failed, _ := syscall.Syscall(syscall.SYS_CLOSE, 1<<30, 7, 8)
		return [2]uintptr{passed, failed}
	}
	want := secondResults()
	simulate(t, func() { equal(t, "second results", secondResults(), want) })
}

func TestResourceLimitsAreFixed(t *testing.T) {
	simulate(t, func() {
		var limit unix.Rlimit
		check(unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
		equal(t, "open files", limit, unix.Rlimit{Cur: 1 << 20, Max: 1 << 20})
		check(unix.Setrlimit(unix.RLIMIT_NOFILE, &limit))
		limit.Cur = 10
		equal(t, "a lower one is refused", errors.Is(unix.Setrlimit(unix.RLIMIT_NOFILE, &limit), errors.ErrUnsupported), true)
		check(unix.Getrlimit(unix.RLIMIT_AS, &limit))
		equal(t, "memory", limit.Cur, unix.RLIM_INFINITY)
	})
}

func TestCallsThatCannotFailAreSimulated(t *testing.T) {
	realMask := syscall.Umask(0o027)
	defer syscall.Umask(realMask)
	simulate(t, func() {
		equal(t, "syscall's umask", syscall.Umask(0o077), 0o022)
		equal(t, "x/sys's umask", unix.Umask(0o007), 0o077)
		equal(t, "ids", fmt.Sprint(os.Getpid(), unix.Getpid(), os.Getppid(), unix.Gettid(), os.Geteuid(), unix.Getgid()), "2 2 1 2 0 0")
		check(os.WriteFile("/mine", nil, 0o666))
		info := must(os.Stat("/mine"))
		equal(t, "mode", info.Mode(), 0o660)
		equal(t, "owner", int(info.Sys().(*syscall.Stat_t).Uid), os.Geteuid())
		start := time.Now()
		unix.Sync()
		equal(t, "a sync took virtual time", time.Since(start) > 0, true)
	})
	equal(t, "the real umask", unix.Umask(0o027), 0o027)
	equal(t, "the real pid", fmt.Sprint(unix.Getpid()), must(os.Readlink("/proc/self")))
}

func TestARefusalNamesTheCallOnceInEachLife(t *testing.T) {
	pair := must(syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0))
	defer syscall.Close(pair[0])
	defer syscall.Close(pair[1])
	trace := tracedRun(t, func() {
		booted("h", func() {
			for range 3 {
				matches(t, unix.Acct("/accounts"), errors.ErrUnsupported)
				_, err := unix.PidfdOpen(2, 0)
				matches(t, err, errors.ErrUnsupported)
				_, err = syscall.Write(pair[0], []byte{1})
				matches(t, err, errors.ErrUnsupported)
				matches(t, exec.Command("/bin/true").Run(), errors.ErrUnsupported)
			}
		}).Restart()
		time.Sleep(time.Second)
	})
	for _, what := range []string{"acct", "pidfd_open", "write on a real socket", "fork/exec"} {
		equal(t, what, strings.Count(trace, "h: "+what+" is not available in a simulation"), 2)
	}
}

func TestEachLifeHasItsOwnEnvironmentAndDirectory(t *testing.T) {
	t.Setenv("GREENHUB_TEST_REAL", "real")
	start := must(os.Getwd())
	simulate(t, func() {
		equal(t, "an earlier run's", os.Getenv("ROLE"), "")
		check(os.Setenv("ROLE", "early"))
		var seen []string
		h := sim.NewHost("h", func() error {
			seen = append(seen, os.ExpandEnv("$GREENHUB_TEST_REAL $ROLE $LIFE"))
			equal(t, "a life's directory", must(os.Getwd()), start)
			return errors.Join(os.Setenv("LIFE", "set"), os.Unsetenv("GREENHUB_TEST_REAL"), os.Chdir("/"))
		})
		check(os.Setenv("ROLE", "late"))
		time.Sleep(time.Second)
		h.Restart()
		time.Sleep(time.Second)
		equal(t, "what the lives saw", strings.Join(seen, ","), "real early ,real early ")
		equal(t, "what main sees", os.ExpandEnv("$GREENHUB_TEST_REAL $ROLE $LIFE"), "real late ")
		equal(t, "main's directory", must(os.Getwd()), start)
		on("later", func() { equal(t, "a later host's", os.Getenv("ROLE"), "late") })
		check(os.Chdir("/"))
		os.Clearenv()
		matches(t, os.Setenv("A=B", "c"), syscall.EINVAL)
		check(os.Setenv("A", "b=c"))
		equal(t, "all", fmt.Sprint(os.Environ()), "[A=b=c]")
	})
	equal(t, "the real environment", os.ExpandEnv("$GREENHUB_TEST_REAL $ROLE $A"), "real  ")
	equal(t, "the real directory", must(os.Getwd()), start)
}

func TestGODEBUGInARunSaysThatItChangesNothing(t *testing.T) {
	contains(t, tracedRun(t, func() { check(os.Setenv("GODEBUG", "panicnil=1")) }), "GODEBUG changes none of Go's settings")
}

func TestTheLongestTimerNeverFires(t *testing.T) {
	needPatch(t)
	const longest = time.Duration(math.MaxInt64)
	for name, wait := range map[string]func(){
		"Sleep":     func() { time.Sleep(longest) },
		"Timer":     func() { <-time.After(longest) },
		"Reset":     func() { timer := time.NewTimer(time.Hour); timer.Reset(longest); <-timer.C },
		"Ticker":    func() { <-time.Tick(longest) },
		"3rd tick":  func() { ticks := time.Tick(longest / 2); <-ticks; <-ticks; <-ticks },
		"AfterFunc": func() { time.AfterFunc(longest, func() { panic("it fired") }); select {} },
		"timeshim":  func() { _ = timeshim.Sleep(longest) },
		"Timeout":   func() { _ = greenlet.Timeout(longest, func() error { select {} }) },
		"context": func() {
			ctx, cancel := context.WithTimeout(context.Background(), longest)
			defer cancel()
			<-ctx.Done()
		},
		"deadline": func() {
			conn := must(net.ListenPacket("udp", ":7"))
			check(conn.SetDeadline(time.Now().AddDate(1000, 0, 0)))
			_, _, _ = conn.ReadFrom(make([]byte, 1))
		},
	} {
		if err := sim.Run(1, func() error { time.Sleep(time.Hour); wait(); return nil }); !errors.Is(err, hub.ErrDeadlock) {
			t.Errorf("%s: %v", name, err)
		}
	}
	simulate(t, func() { equal(t, "it is pending all the same", time.NewTimer(longest).Stop(), true) })
}

func TestARunsLoggersAreItsOwn(t *testing.T) {
	needPatch(t)
	var outside, inside bytes.Buffer
	defer log.SetOutput(log.Writer())
	log.SetOutput(&outside)
	flags := log.Flags()
	ask, done := make(chan bool, 1), make(chan bool, 1)
	go func() {
		<-ask
		log.Print("real log")
		slog.Info("real slog")
		done <- true
	}()
	check(sim.Run(1, func() error {
		slog.SetDefault(slog.New(slog.NewTextHandler(&inside, nil)))
		ask <- true
		for len(done) == 0 { // a wait would be ended from outside
			runtime.Gosched()
		}
		on("h", func() { log.Print("simulated log"); slog.Info("simulated slog") })
		return nil
	}, sim.WithStepLimit(math.MaxInt32)))
	<-done
	slog.Info("later slog")
	contains(t, inside.String(), "simulated log", "simulated slog")
	contains(t, outside.String(), "real log", "real slog", "later slog")
	equal(t, "lines inside", strings.Count(inside.String(), "\n"), 2)
	equal(t, "lines outside", strings.Count(outside.String(), "\n"), 3)
	equal(t, "flags", log.Flags(), flags)
}

func TestWhatAHostPrintsIsAnEvent(t *testing.T) {
	file := must(os.Create(t.TempDir() + "/stderr"))
	defer file.Close()
	saved := must(unix.Dup(unix.Stderr))
	check(unix.Dup2(int(file.Fd()), unix.Stderr))
	restore := sync.OnceFunc(func() { check(errors.Join(unix.Dup2(saved, unix.Stderr), unix.Close(saved))) })
	defer restore()
	trace := tracedRun(t, func() {
		booted("h", func() {
			fmt.Fprint(os.Stderr, "one ")
			must(unix.Write(unix.Stdout, []byte("apart\n")))
			must(unix.Writev(unix.Stderr, [][]byte{[]byte("line\nanother"), []byte("\ncut short")}))
		}).Crash()
		fmt.Fprint(os.Stderr, "from main")
	})
	restore()
	contains(t, trace, "one line\n", "apart\n", "another\n", "cut short\n", "from main\n")
	equal(t, "the real standard error", string(must(os.ReadFile(file.Name()))), "one line\nanother\ncut shortfrom main")
}

func TestADeadLifesPipesAreClosed(t *testing.T) {
	simulate(t, func() {
		r, w, err := os.Pipe()
		check(err)
		h := booted("h", func() { must(syscall.Dup(int(w.Fd()))) })
		check(w.Close())
		time.AfterFunc(time.Hour, h.Crash)
		start := time.Now()
		must(io.ReadAll(r))
		equal(t, "the end came after", time.Since(start), time.Hour)
	})
}

// Each of these is a way in which a run has to know of a host's object.
func TestNothingKeepsADeadLifesMemory(t *testing.T) {
	needPatch(t)
	type server struct {
		pool sync.Pool
		mu   sync.Mutex
	}
	for name, use := range map[string]func(*server){
		"a pool":     func(s *server) { s.pool.Put(s) },
		"a lock":     func(s *server) { s.mu.Lock() },
		"a key":      func(s *server) { new(sync.Map).Store(s, true) },
		"a timer":    func(s *server) { time.AfterFunc(time.Hour, s.mu.Lock) },
		"a clean-up": func(s *server) { t.Cleanup(s.mu.Lock) },
		"a signal": func(s *server) {
			c := make(chan os.Signal, 1)
			signal.Notify(c)
			<-c
			s.mu.Lock()
		},
	} {
		check(sim.Run(1, func() error {
			var gone []func() bool
			h := booted("h", func() {
				s := new(server)
				p := weak.Make(s)
				gone = append(gone, func() bool { return p.Value() == nil })
				use(s)
			})
			h.Restart()
			time.Sleep(time.Second)
			for try := 0; try < 100 && !gone[0](); try++ { // its goroutines end in real time
				runtime.GC()
			}
			equal(t, name+" lets go", gone[0](), true)
			return nil
		}))
	}
}

func TestAKeyKeepsItsOrderWhenTheLifeThatAddedItEnds(t *testing.T) {
	simulate(t, func() {
		registry := map[*[64]int]bool{}
		h := booted("h", func() {
			for range 50 {
				registry[&[64]int{len(registry)}] = true
			}
		})
		runtime.GC()
		h.Restart()
		time.Sleep(time.Second)
		for key := range registry {
			sim.Logf("%d", key[0])
		}
	})
}

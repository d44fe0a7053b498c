package hub_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/monkey"
)

const testThreshold = 10 * time.Millisecond

func eachBaton(t *testing.T, body func(t *testing.T, baton hub.Option)) {
	for _, baton := range []hub.Baton{hub.ChannelBaton, hub.CoroutineBaton} {
		t.Run(baton.String(), func(t *testing.T) { body(t, hub.WithBaton(baton)) })
	}
}

// logTo gives receive the message of everything logged until the test ends.
func logTo(t *testing.T, receive func(message string)) {
	logger, writer, flags := slog.Default(), log.Writer(), log.Flags()
	t.Cleanup(func() { slog.SetDefault(logger); log.SetOutput(writer); log.SetFlags(flags) })
	slog.SetDefault(slog.New(messageHandler{slog.DiscardHandler, receive}))
}

type messageHandler struct {
	slog.Handler
	receive func(string)
}

func (messageHandler) Enabled(context.Context, slog.Level) bool { return true }

func (h messageHandler) Handle(_ context.Context, r slog.Record) error {
	h.receive(r.Message)
	return nil
}

// crime is a stall that lasts until the monitor reports one.
type crime struct {
	line     atomic.Value
	reported atomic.Bool
	over     chan struct{}
}

// nextLine marks the line after the caller's as the guilty one.
func (c *crime) nextLine() {
	_, file, line, _ := runtime.Caller(1)
	c.line.Store(fmt.Sprintf("%s:%d", file, line+1))
}

// solve runs commit as the greenlet "culprit", and returns the report on it. A
// loaded machine can hold the hub up short of the guilty line, and the report
// then says so, which is why there are a few tries.
func solve(t *testing.T, blocked bool, commit func(*crime), opts ...hub.Option) (report hub.Stall) {
	t.Helper()
	if blocked && monkey.Patched() {
		t.Skip("native waits switch in a patched build")
	}
	logged := make(chan string, 1000)
	logTo(t, func(message string) { logged <- message })
	for tries := 1; ; tries++ {
		c := &crime{over: make(chan struct{})}
		report = c.firstReport(t, commit, opts)
		if report.Location == c.line.Load() && report.Blocked == blocked {
			break
		}
		if tries == 5 {
			t.Fatalf("no report named %v; the last was %q", c.line.Load(), report)
		}
	}
	wantEqual(t, "past the threshold", report.Duration >= testThreshold, true)
	wantText(t, report.Stack, report.Location)
	for message := ""; message != "greenhub: "+report.String(); {
		select {
		case message = <-logged:
		case <-time.After(hangLimit):
			t.Fatalf("%q was not logged", report)
		}
	}
	return report
}

func (c *crime) firstReport(t *testing.T, commit func(*crime), opts []hub.Option) (report hub.Stall) {
	var once sync.Once
	hook := func(s hub.Stall) {
		once.Do(func() { report = s; c.reported.Store(true); close(c.over) })
	}
	defer time.AfterFunc(hangLimit/5, func() { hook(hub.Stall{}) }).Stop()
	wantErr(t, hub.Run(func() error {
		return spawnNamed("culprit", func() error { commit(c); return greenlet.Yield() }).Join()
	}, with(opts, hub.WithStallThreshold(testThreshold), hub.WithStallHook(hook))...), nil)
	<-c.over
	return report
}

func busyLoop(c *crime) {
	reported := &c.reported // with a nil check at its head, Go cannot pre-empt the loop under QEMU
	c.nextLine()
	for !reported.Load() {
	}
}

func TestStallNamesTheGuiltyLine(t *testing.T) {
	for _, test := range []struct {
		name, culprit, reason, cure string
		commit                      func(*crime)
	}{
		{"busy loop", "culprit", "", "greenlet.Yield", busyLoop},
		{"sleep", "culprit", "sleep", "timeshim.Sleep", func(c *crime) {
			for !c.reported.Load() {
				c.nextLine()
				time.Sleep(5 * testThreshold)
			}
		}},
		{"mutex deadlock", "culprit", "sync.Mutex.Lock", "syncshim", func(c *crime) {
			var mu sync.Mutex
			greenlet.Spawn(func() error { mu.Lock(); return parkUntilCancelled() })
			_ = greenlet.Yield()
			go func() { <-c.over; mu.Unlock() }()
			c.nextLine()
			mu.Lock()
		}},
		{"channel", "culprit", "chan receive", "hub.Recv", func(c *crime) {
			c.nextLine()
			<-c.over
		}},
		{"nested iterators", "culprit", "chan receive", "hub.Recv", func(c *crime) {
			pullOne(func() {
				pullOne(func() {
					c.nextLine()
					<-c.over
				})
			})
		}},
		{"busy iterator", "culprit", "", "greenlet.Yield", func(c *crime) { pullOne(func() { busyLoop(c) }) }},
		{"own labels", "culprit", "chan receive", "hub.Recv", func(c *crime) {
			pprof.SetGoroutineLabels(context.Background())
			c.nextLine()
			<-c.over
		}},
		{"error handler", "callback", "chan receive", "greenlet.Spawn", func(c *crime) {
			greenlet.Spawn(func() error { return c })
			_ = greenlet.Yield()
		}},
		{"callback", "callback", "chan receive", "greenlet.Spawn", func(c *crime) {
			_ = hub.Current().Post(func() {
				c.nextLine()
				<-c.over
			})
		}},
		{"microtask chain", "microtask chain", "sleep", "WithMicrotaskBudget", func(c *crime) {
			var link func()
			link = func() {
				c.nextLine()
				time.Sleep(testThreshold / 10)
				if !c.reported.Load() {
					hub.Microtask(link)
				}
			}
			hub.Microtask(link)
		}},
	} {
		check := func(t *testing.T) {
			eachBaton(t, func(t *testing.T, baton hub.Option) {
				s := solve(t, test.reason != "", test.commit, baton, hub.WithMicrotaskBudget(0), hub.WithErrorHandler(stuckHandler))
				wantEqual(t, "name", s.Name, test.culprit)
				wantEqual(t, "has an id", s.ID != 0, test.culprit == "culprit")
				wantEqual(t, "reason", s.Reason, test.reason)
				wantText(t, s.Cure, test.cure)
				wantText(t, s, test.culprit, s.Location)
			})
		}
		t.Run(test.name, check)
		t.Run(test.name+" in a profile", func(t *testing.T) { addGoroutines(t, 300); check(t) })
	}
}

func pullOne(body func()) {
	next, stop := iter.Pull(func(func(int) bool) { body() })
	defer stop()
	next()
}

func (c *crime) Error() string { return "crime" }

func stuckHandler(err error) {
	if c, ok := errors.AsType[*crime](err); ok {
		c.nextLine()
		<-c.over
	}
}

// addGoroutines adds n that wait for the end of the test.
func addGoroutines(t *testing.T, n int) {
	var started, ended sync.WaitGroup
	started.Add(n)
	end := make(chan struct{})
	for range n {
		ended.Go(func() { started.Done(); <-end })
	}
	started.Wait()
	runtime.GC() // now, so that the process is idle afterwards
	t.Cleanup(func() { close(end); ended.Wait() })
}

func TestProfileTellsHubsApart(t *testing.T) {
	addGoroutines(t, 300)
	release := make(chan struct{})
	other := serve(t, hub.WithStallThreshold(0))
	defer close(release)
	wantErr(t, other.Post(func() { <-release }), nil)
	solve(t, false, busyLoop)
}

func TestLargeProcessGetsItsStackOnlyOnceTheStallHasLasted(t *testing.T) {
	if monkey.Patched() {
		t.Skip("native waits switch in a patched build")
	}
	const goroutines = 6000
	logTo(t, func(string) {})
	addGoroutines(t, goroutines)
	var c crime
	var start any
	var reports []hub.Stall
	located := make(chan struct{})
	c.nextLine()
	culprit := func() error {
		start = c.line.Load()
		c.nextLine()
		select {
		case <-located:
		case <-time.After(hangLimit):
		}
		return nil
	}
	wantErr(t, hub.Run(func() error { return spawnNamed("culprit", culprit).Join() },
		hub.WithStallHook(func(s hub.Stall) {
			if s.Name != "culprit" {
				return
			}
			reports = append(reports, s)
			if s.Stack != "" {
				close(located)
			}
		})), nil)
	if len(reports) != 2 {
		t.Fatalf("got %q, want two reports", reports)
	}
	wantEqual(t, "first location", any(reports[0].Location), start)
	wantEqual(t, "first says blocked", reports[0].Blocked, true)
	wantEqual(t, "second location", any(reports[1].Location), c.line.Load())
	wantEqual(t, "second waited", reports[1].Duration >= goroutines*time.Second/5000, true)
}

// shortWaits has 49 greenlets repeat step, and returns the report of short waits, if limit sees one.
func shortWaits(t *testing.T, limit time.Duration, step func() error) (report hub.Stall) {
	logTo(t, func(string) {})
	var found atomic.Pointer[hub.Stall]
	start := time.Now()
	wantErr(t, hub.Run(func() error {
		var clients greenlet.Group
		for range 49 {
			clients.Spawn(func() (err error) {
				for err == nil && found.Load() == nil && time.Since(start) < limit {
					err = errors.Join(step(), greenlet.Yield())
				}
				return err
			})
		}
		return clients.Join()
	}, hub.WithStallThreshold(5*testThreshold), hub.WithStallHook(func(s hub.Stall) {
		if s.Repeated {
			found.Store(&s)
		}
	})), nil)
	return *cmp.Or(found.Load(), &report)
}

func TestManyShortWaitsAreReported(t *testing.T) {
	if monkey.Patched() {
		t.Skip("native waits switch in a patched build")
	}
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(5 * time.Millisecond) }))
	defer server.Close()
	for _, others := range []int{0, 300} {
		addGoroutines(t, others)
		var c crime
		s := shortWaits(t, hangLimit, func() error {
			c.nextLine()
			response, err := server.Client().Get(server.URL)
			if err != nil {
				return err
			}
			return response.Body.Close()
		})
		wantEqual(t, "location", any(s.Location), c.line.Load())
		wantEqual(t, "blocked", s.Blocked, true)
		wantText(t, s, "short waits", "greenlet")
		wantText(t, s.Cure, "monkey.Transport")
	}
}

func TestComputingBetweenSwitchesIsNotReported(t *testing.T) {
	s := shortWaits(t, time.Second, func() error {
		for start := time.Now(); time.Since(start) < 5*time.Millisecond; {
		}
		return nil
	})
	wantEqual(t, "report", s, hub.Stall{})
}

func TestChainOfTinyMicrotasksIsLocated(t *testing.T) {
	logTo(t, func(string) {})
	var located atomic.Bool
	var link func()
	start := time.Now()
	link = func() {
		if !located.Load() && time.Since(start) < hangLimit {
			hub.Microtask(link)
		}
	}
	hubtest.Run(t, func() { link(); _ = greenlet.Yield() }, hub.WithMicrotaskBudget(0), hub.WithStallThreshold(testThreshold),
		hub.WithStallHook(func(s hub.Stall) { located.CompareAndSwap(false, strings.Contains(s.Location, "stall_test.go")) }))
	wantEqual(t, "located", located.Load(), true)
}

func TestStallIsReportedOnVirtualTime(t *testing.T) {
	solve(t, false, busyLoop, hub.WithClock(hubtest.NewClock()))
}

func TestStallIsReportedAfterAnIdleSpell(t *testing.T) {
	solve(t, false, func(c *crime) {
		_, _ = hub.Offload(func(context.Context) (int, error) { time.Sleep(3 * testThreshold); return 0, nil })
		busyLoop(c)
	})
}

func TestStallIsReportedDuringShutdown(t *testing.T) {
	logTo(t, func(string) {})
	var reported atomic.Bool
	wantErr(t, hub.Run(func() error {
		greenlet.Spawn(func() error {
			err := parkUntilCancelled()
			for !reported.Load() {
			}
			return err
		}).SetName("slow clean-up")
		return greenlet.Yield()
	}, hub.WithGrace(hangLimit), hub.WithStallThreshold(testThreshold), hub.WithStallHook(func(s hub.Stall) {
		reported.CompareAndSwap(false, s.Name == "slow clean-up")
	})), nil)
}

func TestStuckLoggerAndHookCannotHangRun(t *testing.T) {
	var stuck atomic.Int32
	stderr := captureStderr(t)
	release := make(chan struct{})
	defer close(release)
	hang := func() { stuck.Add(1); <-release }
	logTo(t, func(string) { hang() })
	wantErr(t, hub.Run(func() error {
		for start := time.Now(); stuck.Load() < 2 && time.Since(start) < hangLimit; {
		}
		return nil
	}, hub.WithStallThreshold(testThreshold), hub.WithStallHook(func(hub.Stall) { hang() })), nil)
	wantEqual(t, "calls of the logger and the hook", stuck.Load(), 2)
	wantText(t, stderr(), "has stalled its hub")
}

func TestPanickingStallHookIsLogged(t *testing.T) {
	var logged atomic.Bool
	logTo(t, func(message string) { logged.CompareAndSwap(false, message == "greenhub: panic") })
	wantErr(t, hub.Run(func() error {
		for start := time.Now(); !logged.Load() && time.Since(start) < hangLimit; {
		}
		return nil
	}, hub.WithStallThreshold(testThreshold), hub.WithStallHook(func(hub.Stall) { panic(errBoom) })), nil)
	wantEqual(t, "logged", logged.Load(), true)
}

func TestStallThresholdIsChecked(t *testing.T) {
	for _, d := range []time.Duration{-time.Second, 100} {
		wantText(t, hub.Run(func() error { return nil }, hub.WithStallThreshold(d)), "WithStallThreshold", "a millisecond or more")
	}
}

// BenchmarkMonitor times switches with the monitor off and on, in alternate
// rounds so that both meet the same noise, and reports the median difference.
// A round spans a tick of the monitor's. Use -benchtime=200x or more.
func BenchmarkMonitor(b *testing.B) {
	const yields = 200_000
	for _, baton := range []hub.Baton{hub.ChannelBaton, hub.CoroutineBaton} {
		round := func(threshold time.Duration) float64 {
			yield := func() (err error) {
				for i := 0; i < yields && err == nil; i++ {
					err = greenlet.Yield()
				}
				return err
			}
			start := time.Now()
			if err := hub.Run(func() error {
				return greenlet.JoinAll(greenlet.Spawn(yield), greenlet.Spawn(yield))
			}, hub.WithBaton(baton), hub.WithStallThreshold(threshold)); err != nil {
				b.Fatal(err)
			}
			return float64(time.Since(start)) / (2 * yields)
		}
		b.Run(baton.String(), func(b *testing.B) {
			var offs, costs []float64
			for b.Loop() {
				off, on := round(0), round(100*time.Millisecond)
				offs, costs = append(offs, off), append(costs, 100*(on/off-1))
			}
			b.ReportMetric(median(offs), "ns/switch-off")
			b.ReportMetric(median(costs), "%cost")
		})
	}
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

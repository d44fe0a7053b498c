package sim_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	simruntime "github.com/greenhub/greenhub/internal/sim/runtime"
	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

func onBothBatons(t *testing.T, test func(t *testing.T, baton sim.Option)) {
	for _, baton := range []hub.Baton{hub.ChannelBaton, hub.CoroutineBaton} {
		t.Run(baton.String(), func(t *testing.T) { test(t, sim.WithHubOptions(hub.WithBaton(baton))) })
	}
}

// search is sim.Explore in the test's own process, so that the test sees what main assigns.
func search(t *testing.T, main func() error, opts ...sim.Option) {
	t.Helper()
	if err := sim.Search(main, opts...); err != nil {
		t.Fatal(err)
	}
}

// raceToServer has clients each send their letter, and returns the order of arrival.
func raceToServer(clients int) (order string, err error) {
	listener, err := netshim.Listen("tcp", "localhost:80")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	err = greenlet.Scope(func(group *greenlet.Group) error {
		for i := range clients {
			group.Spawn(func() error {
				conn, err := netshim.Dial("tcp", listener.Addr().String())
				if err != nil {
					return err
				}
				defer conn.Close()
				_, err = conn.Write([]byte{byte('a' + i)})
				return err
			})
		}
		for range clients {
			conn, err := listener.Accept()
			if err != nil {
				return err
			}
			group.Spawn(func() error {
				defer conn.Close()
				letter, err := io.ReadAll(conn)
				order += string(letter)
				return err
			})
		}
		return nil
	})
	return order, err
}

func smallProgram() error {
	order, err := raceToServer(2)
	sim.Logf("%s %d", order, sim.Rand().Uint32())
	return err
}

// Each seed runs at both processor counts on both batons, and all four must agree.
func TestASeedAlwaysGivesTheSameTrace(t *testing.T) {
	const seeds = 1000
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	traces := map[uint64]string{}
	onBothBatons(t, func(t *testing.T, baton sim.Option) {
		for procs := 1; procs <= 2; procs++ {
			runtime.GOMAXPROCS(procs)
			for seed := range uint64(seeds) {
				var trace strings.Builder
				if err := sim.Run(seed, smallProgram, baton, sim.WithTrace(&trace)); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
				if first, seen := traces[seed]; seen && first != trace.String() {
					t.Fatalf("seed %d on %d processors gave\n%s\nafter\n%s", seed, procs, &trace, first)
				}
				traces[seed] = trace.String()
			}
		}
	})
	if traces[1] == traces[2] {
		t.Errorf("two seeds gave one trace:\n%s", traces[1])
	}
}

func TestASeedGivesOneTraceWhenATimeoutEndsNestedContexts(t *testing.T) {
	var fanOut func(levels int) error
	fanOut = func(levels int) error {
		if levels == 0 {
			return timeshim.Sleep(time.Hour)
		}
		var group greenlet.Group
		ctx := greenlet.Context()
		for range 5 {
			group.Spawn(func() error {
				_ = greenlet.WithContext(ctx, func() error { return fanOut(levels - 1) })
				return nil
			})
		}
		return greenlet.Shield(group.Join)
	}
	main := func() error { return greenlet.Timeout(time.Second, func() error { return fanOut(3) }) }
	onBothBatons(t, func(t *testing.T, baton sim.Option) {
		expect(t, sim.Search(main, baton, sim.WithSeeds(20), sim.WithDoubleRun()), nil)
	})
}

func TestSeedsReachNearlyEveryOrderOfArrival(t *testing.T) {
	orders := map[string]bool{}
	search(t, func() error {
		order, err := raceToServer(5)
		orders[order] = true
		return err
	}, sim.WithSeeds(2000))
	t.Logf("%d orders", len(orders))
	if len(orders) < 118 || len(orders) > 120 {
		t.Errorf("five clients arrived in %d orders, want nearly all 120", len(orders))
	}
}

func TestPostsKeepTheirOrder(t *testing.T) {
	sim.Explore(t, func() error {
		order := ""
		var done syncshim.Event
		for _, letter := range "abc" {
			greenlet.Spawn(func() error { return nil })
			if err := hub.Current().Post(func() { order += string(letter) }); err != nil {
				return err
			}
		}
		if err := errors.Join(hub.Current().Post(done.Set), done.Wait()); err != nil || order != "abc" {
			return fmt.Errorf("callbacks ran as %q, with error %v", order, err) //nolint:errorlint // err may be nil
		}
		return nil
	})
}

func TestWhatFailsARun(t *testing.T) {
	errLost := errors.New("lost")
	beside := func(fn func() error) func() error {
		return func() error { greenlet.Spawn(fn); return timeshim.Sleep(time.Hour) }
	}
	onBothBatons(t, func(t *testing.T, baton sim.Option) {
		for name, c := range map[string]struct {
			main func() error
			want error
		}{
			"an hour's sleep":    {func() error { return timeshim.Sleep(time.Hour) }, nil},
			"a deadlock":         {new(syncshim.Event).Wait, hub.ErrDeadlock},
			"an unhandled error": {beside(func() error { return errLost }), errLost},
			"a panic":            {beside(func() error { panic(errLost) }), errLost},
			"a lonely accept": {func() error {
				listener, err := netshim.Listen("tcp", ":80")
				if err == nil {
					_, err = listener.Accept()
				}
				return err
			}, hub.ErrDeadlock},
			"a livelock": {beside(func() error {
				for greenlet.Yield() == nil {
				}
				return nil
			}), sim.ErrStepLimit},
			"endless microtasks": {func() error {
				var again func()
				again = func() { hub.Microtask(again) }
				again()
				return timeshim.Sleep(time.Hour)
			}, sim.ErrStepLimit},
		} {
			if err := sim.Run(1, c.main, baton, sim.WithStepLimit(50)); !errors.Is(err, c.want) {
				t.Errorf("%s: got %v, want %v", name, err, c.want)
			}
		}
	})
}

func TestDoubleRunNamesTheFirstStepThatDiffers(t *testing.T) {
	letters := map[rune]bool{}
	for letter := 'a'; letter <= 'z'; letter++ {
		letters[letter] = true
	}
	runs := 0
	for name, c := range map[string]struct {
		main               func() error
		want               string
		simulatedIfPatched bool
	}{
		"map order": {func() error {
			for letter := range letters {
				sim.Logf("%c", letter)
			}
			return nil
		}, "second: step 1 at 0s", true},
		"real time": {func() error {
			time.Sleep(time.Millisecond) // a coarse clock must move on too
			return timeshim.Sleep(time.Duration(time.Now().UnixNano()))
		}, "second: step 2 at", true},
		"kept state": {func() error {
			runs++
			if runs%2 == 0 {
				return io.EOF
			}
			return nil
		}, "with the same events", false},
	} {
		err := sim.Search(c.main, sim.WithDoubleRun())
		if c.simulatedIfPatched && simruntime.Available() {
			expect(t, err, nil)
		} else if !errors.Is(err, sim.ErrNondeterministic) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want nondeterminism with %q", name, err, c.want)
		}
	}
}

// recorder stands in for a test that is meant to fail.
type recorder struct {
	testing.TB
	deadline time.Time
	report   string
}

func (r *recorder) Name() string                      { return "TestIt/it's (a+b)" }
func (r *recorder) Deadline() (time.Time, bool)       { return r.deadline, !r.deadline.IsZero() }
func (r *recorder) Failed() bool                      { return r.report != "" }
func (r *recorder) Error(args ...any)                 { r.report += fmt.Sprint(args...) }
func (r *recorder) Fatal(args ...any)                 { r.Error(args...); runtime.Goexit() }
func (r *recorder) Fatalf(format string, args ...any) { r.Fatal(fmt.Sprintf(format, args...)) }

func explore(t *testing.T, main func(t testing.TB) error, opts ...sim.Option) string {
	return (&recorder{TB: t}).explore(main, opts...)
}

func (r *recorder) explore(main func(t testing.TB) error, opts ...sim.Option) string {
	done := make(chan struct{})
	go func() {
		defer close(done)
		sim.Explore(r, func() error { return main(r) }, opts...)
	}()
	<-done
	return r.report
}

func TestExploreReportsASeedThatReplays(t *testing.T) {
	for name, fail := range map[string]func(testing.TB) error{
		"error":   func(testing.TB) error { return io.EOF },
		"t.Error": func(t testing.TB) error { t.Error("wrong"); return nil },
		"t.Fatal": func(t testing.TB) error {
			return greenlet.Spawn(func() error { t.Fatal("wrong"); return nil }).Wait()
		},
	} {
		t.Run(name, func(t *testing.T) {
			runs := 0
			main := func(t testing.TB) error {
				runs++
				if sim.Rand().IntN(20) > 0 {
					return nil
				}
				sim.Logf("unlucky")
				return fail(t)
			}
			report := explore(t, main, sim.WithSeeds(1000))
			seed := fmt.Sprint(runs)
			tool := "go test"
			if monkey.Patched() {
				tool = `GOTOOLCHAIN=\S+ go tool greenhub test( -race=true)?( -tags=\S+)?`
			}
			arguments := regexp.QuoteMeta(`-run '^TestIt$/^it'\''s \(a\+b\)$' github.com/greenhub/greenhub/sim`)
			command := regexp.MustCompile("GREENHUB_SEED=" + seed + " " + tool + " " + arguments + "( -args '-test.short=true')?$")
			if strings.Contains(report, "Goexit") {
				t.Errorf("the report takes t.Fatal for a panic:\n%s", report)
			}
			if !command.MatchString(report) || !strings.Contains(report, "unlucky") {
				t.Fatalf("the report lacks the last event or %s:\n%s", command, report)
			}
			t.Setenv("GREENHUB_SEED", seed)
			runs = 0
			if replay := explore(t, main); runs != 1 || !command.MatchString(replay) {
				t.Errorf("the replay took %d runs and reported:\n%s", runs, replay)
			}
		})
	}
}

func TestEventsEndAtTheFailureNotAtTheShutdown(t *testing.T) {
	for name, fail := range map[string]func(testing.TB) error{
		"error":    func(testing.TB) error { return io.EOF },
		"deadlock": func(testing.TB) error { return new(syncshim.Event).Wait() },
		"t.Error":  func(t testing.TB) error { t.Error("wrong"); return nil },
	} {
		report := explore(t, func(t testing.TB) error {
			for range 100 {
				greenlet.Spawn(new(syncshim.Event).Wait)
			}
			_ = timeshim.Sleep(time.Second)
			sim.Logf("the cause")
			return fail(t)
		})
		if !strings.Contains(report, "the cause\nreplay it with") {
			t.Errorf("%s: the events do not end with the cause:\n%s", name, report)
		}
	}
}

func TestADeadlockUnderAContextIsFound(t *testing.T) {
	t.Parallel() // it mostly waits in real time
	onBothBatons(t, func(t *testing.T, baton sim.Option) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err := sim.Run(1, func() error { return greenlet.WithContext(ctx, new(syncshim.Event).Wait) }, baton)
		if !errors.Is(err, hub.ErrDeadlock) || !strings.Contains(err.Error(), `"main": `) || !strings.Contains(err.Error(), ".Wait") {
			t.Errorf("got %v, want a deadlock that names main and its wait", err)
		}
	})
}

func TestASlowOffloadIsNoDeadlock(t *testing.T) {
	t.Parallel() // it mostly waits in real time
	expect(t, sim.Run(1, func() error {
		_, err := hub.Offload(func(context.Context) (int, error) { time.Sleep(1500 * time.Millisecond); return 0, nil })
		return err
	}), nil)
}

func TestBadSettingsAreRefused(t *testing.T) {
	if err := sim.Run(1, smallProgram, sim.WithStepLimit(0)); err == nil {
		t.Error("a step limit of 0 was accepted")
	}
	if err := sim.Run(1, smallProgram, nil); err == nil {
		t.Error("a nil option was accepted")
	}
	t.Setenv("GREENHUB_SEED", "soon")
	if report := explore(t, func(testing.TB) error { return nil }); !strings.Contains(report, "must be a seed") {
		t.Errorf("a bad seed gave %q", report)
	}
}

func BenchmarkSmallSimulation(b *testing.B) {
	for seed := uint64(0); b.Loop(); seed++ {
		if err := sim.Run(seed, func() error { _, err := raceToServer(5); return err }); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "runs/s")
}

// The time for each greenlet must not grow with their number.
func BenchmarkEndingCrashedGreenlets(b *testing.B) {
	for _, greenlets := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(greenlets), func(b *testing.B) {
			crash := func() error {
				db := sim.NewHost("db", nil)
				for range greenlets {
					db.Spawn(func() error { return timeshim.Sleep(time.Hour) })
				}
				defer db.Crash()
				return timeshim.Sleep(time.Second)
			}
			for b.Loop() {
				if err := sim.Run(1, crash); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*greenlets), "ns/greenlet")
		})
	}
}

func BenchmarkAnHourOfSeconds(b *testing.B) {
	for b.Loop() {
		err := sim.Run(1, func() (err error) {
			for i := 0; i < 3600 && err == nil; i++ {
				err = timeshim.Sleep(time.Second)
			}
			return err
		})
		if err != nil {
			b.Fatal(err)
		}
	}
}

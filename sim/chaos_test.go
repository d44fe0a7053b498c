package sim_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/timeshim"
)

func everyFault(pace time.Duration, hosts ...*sim.Host) []sim.Fault {
	return []sim.Fault{
		sim.Crashes(pace, hosts...), sim.Kills(pace, hosts...), sim.Blackouts(pace, hosts...),
		sim.Partitions(pace, hosts...), sim.Partitions(pace, hosts...), sim.Resets(pace, hosts...),
	}
}

func TestChaosEndsOnTimeWithEverythingRepaired(t *testing.T) {
	for name, chaos := range map[string]func([]sim.Fault) error{
		"at its end": func(faults []sim.Fault) error { return sim.Chaos(time.Minute, faults...) },
		"timed out": func(faults []sim.Fault) error {
			err := greenlet.Timeout(time.Minute, func() error { return sim.Chaos(time.Hour, faults...) })
			if errors.Is(err, hub.ErrTimeout) {
				return nil
			}
			return fmt.Errorf("got %w, want a timeout", err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(t *testing.T) {
				hosts := []*sim.Host{sim.NewHost("a", serveEcho), sim.NewHost("b", serveEcho), sim.NewHost("c", serveEcho)}
				start := timeshim.Now()
				expect(t, chaos(everyFault(10*time.Second, hosts...)), nil)
				if took := timeshim.Since(start); took != time.Minute {
					t.Errorf("it took %v", took)
				}
				sleep(t, time.Second)
				for _, from := range hosts {
					for _, to := range hosts {
						expect(t, from.Do(func() error { return ping(dial(t, "tcp", to.Name()+":7")) }), nil)
					}
				}
			})
		})
	}
}

// faultsOf returns the times and the faults of a run.
func faultsOf(t *testing.T, seed uint64, main func() error) []string {
	t.Helper()
	var trace strings.Builder
	expect(t, sim.Run(seed, main, sim.WithTrace(&trace)), nil)
	return regexp.MustCompile(`at \S+: (crash|kill|restart|partition|heal|reset conn).*`).FindAllString(trace.String(), -1)
}

func TestTheScheduleFollowsFromTheSeedAlone(t *testing.T) {
	with := func(boot func() error) func() error {
		return func() error {
			return sim.Chaos(time.Minute, everyFault(10*time.Second, sim.NewHost("a", boot), sim.NewHost("b", boot))...)
		}
	}
	busy := func() error {
		for {
			if err := timeshim.Sleep(time.Duration(sim.Rand().IntN(1e9))); err != nil {
				return err
			}
		}
	}
	idle := faultsOf(t, 1, with(nil))
	for _, kind := range []string{"crash a", "crash b", "kill", "restart", "partition", "heal", "reset"} {
		if !strings.Contains(strings.Join(idle, "\n"), kind) {
			t.Errorf("no %q among %q", kind, idle)
		}
	}
	if got := faultsOf(t, 1, with(busy)); !slices.Equal(got, idle) {
		t.Errorf("a busy program got %q, and an idle one %q", got, idle)
	}
	if slices.Equal(faultsOf(t, 2, with(nil)), idle) {
		t.Error("two seeds gave one schedule")
	}
}

func TestAFaultKeepsToItsPaceAndIsSometimesFarQuicker(t *testing.T) {
	const pace = time.Second
	var times []time.Duration
	expect(t, sim.Run(1, func() error {
		last := timeshim.Now()
		note := func() {
			times = append(times, timeshim.Since(last))
			last = timeshim.Now()
		}
		return sim.Chaos(1000*pace, sim.Fault{Pace: pace, Start: func(*rand.Rand) func() { note(); return note }})
	}), nil)
	quick := len(slices.DeleteFunc(slices.Clone(times), func(d time.Duration) bool { return d > pace/100 }))
	if longest := slices.Max(times); longest > pace || longest < pace*9/10 || quick < len(times)/20 {
		t.Errorf("of %d times the longest was %v, and %d were under a hundredth of the pace", len(times), longest, quick)
	}
}

// failOnThirdBoot has many faults, and needs only two that end the life of b.
func failOnThirdBoot() error {
	boots := 0
	b := sim.NewHost("b", func() error {
		boots++
		sim.Logf("boot %d", boots)
		if boots == 3 {
			return fmt.Errorf("boot %d failed at %v", boots, timeshim.Now().Unix())
		}
		return nil
	})
	a := sim.NewHost("a", nil)
	return sim.Chaos(time.Hour, sim.Crashes(time.Second, a), sim.Kills(time.Minute, b), sim.Partitions(time.Second, a, b))
}

func TestAFailureIsShrunkToTheFaultsThatItNeeds(t *testing.T) {
	failure, failed := errors.AsType[*sim.Failure](sim.Search(failOnThirdBoot))
	if !failed {
		t.Fatal("no seed failed")
	}
	var events []string
	for _, line := range failure.Events {
		_, event, _ := strings.Cut(line, ": ")
		events = append(events, event)
	}
	want := []string{"boot 1", "kill b", "restart b", "boot 2", "kill b", "restart b", "boot 3"}
	if !slices.Equal(events, want) || !strings.Contains(failure.Error(), "it was shrunk to 2 of the ") {
		t.Errorf("want only %q in\n%v", want, failure)
	}
}

func TestTheReplayCommandGivesTheShrunkFaults(t *testing.T) {
	main := func(testing.TB) error { return failOnThirdBoot() }
	found := explore(t, main)
	replay := regexp.MustCompile(`GREENHUB_SEED=(1\+\d+[,-]\d+) `).FindStringSubmatch(found)
	if replay == nil {
		t.Fatalf("no replay of two faults in\n%s", found)
	}
	t.Setenv("GREENHUB_SEED", replay[1])
	want := regexp.MustCompile(`it was shrunk.*\n`).ReplaceAllString(found, "")
	if got := explore(t, main); got != want {
		t.Errorf("the search said\n%s\nand its replay\n%s", found, got)
	}
}

func TestShrinkingKeepsToOneFailure(t *testing.T) {
	err := sim.Search(func() error {
		boots := 0
		db := sim.NewHost("db", func() error { boots++; return nil })
		if err := errors.Join(sim.Chaos(time.Minute, sim.Kills(time.Second, db)), timeshim.Sleep(time.Second)); err != nil {
			return err
		}
		if boots > 5 {
			return errors.New("too many boots")
		}
		return errors.New("too few boots")
	})
	if text := fmt.Sprint(err); !strings.Contains(text, "too many boots") || !strings.Contains(text, "shrunk to 5 of") {
		t.Error(text)
	}
}

func TestMisuseOfChaosNamesTheCure(t *testing.T) {
	for cure, misuse := range map[string]func(db *sim.Host) error{
		"give it 1 or more":  func(*sim.Host) error { return sim.Chaos(time.Hour, sim.Kills(time.Second)) },
		"give it 2 or more":  func(db *sim.Host) error { return sim.Chaos(time.Hour, sim.Partitions(time.Second, db, db)) },
		"on a NewHost":       func(*sim.Host) error { return sim.Chaos(time.Hour, sim.Crashes(time.Second, sim.CurrentHost())) },
		"a Pace above zero":  func(db *sim.Host) error { return sim.Chaos(time.Hour, sim.Crashes(0, db)) },
		"give a longer pace": func(db *sim.Host) error { return sim.Chaos(time.Hour, sim.Crashes(5, db)) },
		"is not negative":    func(db *sim.Host) error { return sim.Chaos(-time.Second, sim.Crashes(time.Second, db)) },
		"a function to run":  func(db *sim.Host) error { return db.Do(nil) },
		"give it a check":    func(*sim.Host) error { return sim.Eventually(time.Second, nil) },
		"call it on main's":  func(db *sim.Host) error { return db.Do(func() error { return sim.Chaos(time.Hour) }) },
	} {
		err := sim.Run(1, func() error { return misuse(sim.NewHost("db", nil)) })
		if !strings.Contains(fmt.Sprint(err), cure) {
			t.Errorf("got %v, want %q", err, cure)
		}
	}
}

func TestShrinkingEndsBeforeTheTestsDeadline(t *testing.T) {
	for want, left := range map[string]time.Duration{"it was shrunk to 1 of": time.Hour, "it was not shrunk below": 0} {
		r := &recorder{TB: t, deadline: time.Now().Add(left)}
		report := r.explore(func(testing.TB) error {
			boots := 0
			db := sim.NewHost("db", func() error { boots++; return nil })
			if err := sim.Chaos(time.Minute, sim.Crashes(time.Second, db)); err != nil || boots == 1 {
				return err
			}
			return errors.New("it restarted")
		})
		if !strings.Contains(report, want) {
			t.Errorf("no %q in: %s", want, report)
		}
	}
}

// Once a test has failed, every later run in its process seems to.
func TestTheReplayOfATestThatFailedInThisProcessKeepsItsFaults(t *testing.T) {
	main := func(t testing.TB) error {
		boots := 0
		db := sim.NewHost("db", func() error { boots++; return nil })
		err := sim.Chaos(time.Minute, sim.Crashes(time.Second, db))
		if boots > 1 {
			t.Error("it restarted")
		}
		return err
	}
	report := explore(t, main)
	replay := regexp.MustCompile(`GREENHUB_SEED=(\S+)`).FindStringSubmatch(report)
	if replay == nil {
		t.Fatal("no replay in:", report)
	}
	t.Setenv("GREENHUB_SEED", replay[1])
	if !strings.Contains(explore(t, main), "it restarted") {
		t.Error("the replay does not fail as in:", report)
	}
}

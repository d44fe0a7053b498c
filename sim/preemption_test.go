//go:build linux

package sim_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/sim"
)

var errLostUpdate = errors.New("an update was lost")

func needPreemption(t *testing.T) {
	t.Helper()
	if !monkey.Patched() {
		t.Skip("needs a patched build")
	}
}

// loseUpdate fails only if a goroutine is switched out where it does not wait.
func loseUpdate() error {
	var count atomic.Int64
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() { count.Store(count.Load() + 1) })
	}
	wg.Wait()
	if count.Load() != 2 {
		return errLostUpdate
	}
	return nil
}

// searchFinds returns the failure of a search with preemption, which must be want.
func searchFinds(t *testing.T, want error, main func() error, opts ...sim.Option) *sim.Failure {
	t.Helper()
	err := sim.Search(main, append(opts, sim.WithPreemption())...)
	failure, failed := errors.AsType[*sim.Failure](err)
	if !failed || !errors.Is(err, want) {
		t.Fatalf("Search = %v, want %v", err, want)
	}
	return failure
}

func TestPreemptionNeedsThePatch(t *testing.T) {
	if monkey.Patched() {
		t.Skip("needs a build without the patch")
	}
	if err := sim.Run(1, loseUpdate, sim.WithPreemption()); err == nil || !strings.Contains(err.Error(), "greenhub") {
		t.Errorf("Run = %v, want an error that names the command", err)
	}
}

func TestPreemptionFindsWhatAHubCannotDo(t *testing.T) {
	needPreemption(t)
	if err := sim.Search(loseUpdate); err != nil {
		t.Errorf("without preemption: %v", err)
	}
	failure := searchFinds(t, errLostUpdate, loseUpdate, sim.WithDoubleRun())
	if len(failure.Steps) != 1 || !strings.Contains(failure.Steps[0], "before atomic Int64.Store at preemption_test.go:") {
		t.Errorf("Steps = %q, want the one switch", failure.Steps)
	}
	if err := sim.Run(failure.Seed, loseUpdate, sim.WithPreemption()); !errors.Is(err, errLostUpdate) {
		t.Errorf("Run of seed %d = %v", failure.Seed, err)
	}
}

func TestPreemptionFindsALeak(t *testing.T) {
	needPreemption(t)
	leak := func() error {
		results := make(chan int)
		go func() { results <- 1 }()
		return nil
	}
	if err := sim.Run(1, leak); err != nil {
		t.Errorf("without preemption: %v", err)
	}
	failure := searchFinds(t, sim.ErrLeak, leak)
	if len(failure.Steps) != 0 || !strings.Contains(failure.Error(), "[chan send]") {
		t.Errorf("it has the wrong goroutine, or needless steps: %v", failure)
	}
}

func TestPreemptionFindsADeadlock(t *testing.T) {
	needPreemption(t)
	failure := searchFinds(t, hub.ErrDeadlock, func() error {
		wake := make(chan struct{})
		go func() {
			select {
			case wake <- struct{}{}:
			default:
			}
		}()
		<-wake
		return nil
	})
	if len(failure.Steps) != 1 {
		t.Errorf("Steps = %q, want one", failure.Steps)
	}
}

func TestPreemptionEndsALoopThatNeverWaits(t *testing.T) {
	needPreemption(t)
	err := sim.Run(1, func() error {
		for {
			spun.Add(1)
		}
	}, sim.WithPreemption(), sim.WithStepLimit(100))
	if !errors.Is(err, sim.ErrStepLimit) {
		t.Errorf("Run = %v, want ErrStepLimit", err)
	}
}

// spun is shared, since an atomic on a goroutine's own stack has no point.
var spun atomic.Int64

func TestPreemptionLetsASpinnerSeeATimer(t *testing.T) {
	needPreemption(t)
	err := sim.Search(func() error {
		var rung atomic.Bool
		time.AfterFunc(2*time.Millisecond, func() { rung.Store(true) })
		for !rung.Load() {
			spun.Add(1)
		}
		return nil
	}, sim.WithPreemption(), sim.WithSeeds(4))
	if err != nil {
		t.Error(err)
	}
}

// crashInTransfer crashes a host, whose goroutine moves a coin, and returns how many there are then.
func crashInTransfer() int64 {
	var left, right atomic.Int64
	begun := make(chan struct{})
	left.Store(1)
	bank := sim.NewHost("bank", func() error {
		go func() {
			close(begun)
			left.Add(-1)
			right.Add(1)
		}()
		return nil
	})
	<-begun
	bank.Crash()
	time.Sleep(time.Second)
	return left.Load() + right.Load()
}

func TestPreemptionCrashesAHostBetweenTwoAtomics(t *testing.T) {
	needPreemption(t)
	errLostCoin := errors.New("the coin was lost")
	main := func() error {
		if crashInTransfer() != 1 {
			return errLostCoin
		}
		return nil
	}
	if err := sim.Search(main); err != nil {
		t.Errorf("without preemption: %v", err)
	}
	if failure := searchFinds(t, errLostCoin, main, sim.WithDoubleRun()); len(failure.Steps) != 1 {
		t.Errorf("Steps = %q, want one", failure.Steps)
	}
}

func TestPreemptionSparesAnotherHostsGoroutines(t *testing.T) {
	needPreemption(t)
	sim.Explore(t, func() error {
		sim.NewHost("server", func() error {
			go func() { make(chan int) <- 1 }()
			return nil
		})
		time.Sleep(time.Second)
		return nil
	}, sim.WithPreemption(), sim.WithSeeds(4), sim.WithDoubleRun())
}

func TestPreemptionVariesTheOrderAndRepeatsIt(t *testing.T) {
	needPreemption(t)
	order := func(seed uint64) string {
		letters := make(chan byte, 4)
		err := sim.Run(seed, func() error {
			var wg sync.WaitGroup
			for _, letter := range []byte("ab") {
				wg.Go(func() {
					letters <- letter
					letters <- letter
				})
			}
			wg.Wait()
			return nil
		}, sim.WithPreemption())
		if err != nil {
			t.Fatal(err)
		}
		return string([]byte{<-letters, <-letters, <-letters, <-letters})
	}
	var orders []string
	for seed := range uint64(100) {
		orders = append(orders, order(seed))
		if again := order(seed); again != orders[seed] {
			t.Fatalf("seed %d gave %s, and then %s", seed, orders[seed], again)
		}
	}
	slices.Sort(orders)
	if got := fmt.Sprint(slices.Compact(orders)); got != "[aabb abab abba baab baba bbaa]" {
		t.Errorf("the orders are %s, want all six", got)
	}
}

const loseUpdateVariable = "GREENHUB_TEST_LOSE_UPDATE"

// TestLosesAnUpdateOnRequest is what TestPreemptionReplaysTheShrunkRun runs.
func TestLosesAnUpdateOnRequest(t *testing.T) {
	if os.Getenv(loseUpdateVariable) == "" {
		t.Skip("it is run by another test")
	}
	sim.Explore(t, loseUpdate, sim.WithPreemption())
}

func TestPreemptionReplaysTheShrunkRun(t *testing.T) {
	needPreemption(t)
	run := func(env ...string) string {
		test := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestLosesAnUpdateOnRequest$", "-test.timeout=1m")
		test.Env = slices.Concat(os.Environ(), env, []string{loseUpdateVariable + "=1", "GORACE=atexit_sleep_ms=0"})
		output, _ := test.CombinedOutput() // The output says whether it failed.
		return string(output)
	}
	report := regexp.MustCompile(`(?s)an update was lost.* 1\. .*(GREENHUB_SEED=(\d+):\S+)`)
	output := run()
	found := report.FindStringSubmatch(output)
	if found == nil {
		t.Fatalf("no shrunk failure in:\n%s", output)
	}
	if again := run(found[1]); report.FindString(again) != found[0] {
		t.Errorf("the search gave:\n%s\nand its replay:\n%s", output, again)
	}
	if plain := run("GREENHUB_SEED=" + found[2] + ":plain"); !strings.HasPrefix(plain, "PASS") {
		t.Errorf("without its switch:\n%s", plain)
	}
	if bad := run("GREENHUB_SEED=1:a.1"); !strings.Contains(bad, "must be a seed") {
		t.Errorf("with a word that is cut short:\n%s", bad)
	}
}

func TestTheStepLimitIsReportedAsTheLimitOnSynchronisationsIs(t *testing.T) {
	needPreemption(t)
	err := sim.Run(1, func() error {
		for {
			time.Sleep(time.Second)
		}
	}, sim.WithPreemption(), sim.WithStepLimit(100))
	text := fmt.Sprint(err)
	if !errors.Is(err, sim.ErrStepLimit) || !strings.Contains(text, "100 steps") || strings.Contains(text, "internal/sched") {
		t.Error(text)
	}
}

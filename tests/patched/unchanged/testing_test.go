//go:build linux && !basepatch

package unchanged

import (
	"context"
	"fmt"
	"math/rand"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func Example_output() {
	var printing sync.WaitGroup
	for range 2 {
		printing.Go(func() { fmt.Println("hello") })
	}
	printing.Wait()
	// Output:
	// hello
	// hello
}

func FuzzCorpus(f *testing.F) {
	var seen []string
	f.Cleanup(func() {
		if got := strings.Join(seen, ", "); got != "added, from a file" {
			f.Errorf("the inputs were %q", got)
		}
	})
	f.Add("added")
	f.Fuzz(func(_ *testing.T, input string) { seen = append(seen, input) })
}

func TestDirectoriesAndEnvironment(t *testing.T) {
	equal(t, "testdata", string(must(os.ReadFile("testdata/greeting.txt"))), "hello\n")
	var dir string
	t.Run("inner", func(t *testing.T) {
		dir = t.TempDir()
		t.Chdir(dir)
		t.Setenv("GREENHUB_TEST_SETTING", "set")
		check(os.WriteFile("file", []byte(os.Getenv("GREENHUB_TEST_SETTING")), 0o600))
		equal(t, "the file", string(must(os.ReadFile(filepath.Join(dir, "file")))), "set")
	})
	_, err := os.Stat(dir)
	equal(t, "the directory is gone", os.IsNotExist(err), true)
	equal(t, "the setting", os.Getenv("GREENHUB_TEST_SETTING"), "")
	equal(t, "the directory", filepath.Base(must(os.Getwd())), "unchanged")
}

func TestContextEndsBeforeCleanups(t *testing.T) {
	var waiting sync.WaitGroup
	waiting.Go(func() { <-t.Context().Done() })
	t.Cleanup(waiting.Wait)
	equal(t, "the error", t.Context().Err(), nil)
}

func TestDeadlineIsAhead(t *testing.T) {
	deadline, ok := t.Deadline()
	if !ok {
		t.Skip("there is no time limit")
	}
	left := time.Until(deadline)
	equal(t, fmt.Sprint(left, " is plausible"), left > 0 && left < 24*time.Hour, true)
}

func TestOnlyItsOwnGoroutinesAreSeen(t *testing.T) {
	goleak.VerifyNone(t, goleak.IgnoreAnyFunction("os/signal.loop")) // The last test's goroutine may still be ending.
	before := runtime.NumGoroutine()
	stop := make(chan struct{})
	go func() { <-stop }()
	equal(t, "goleak finds it", goleak.Find(goleak.IgnoreAnyFunction("os/signal.loop")) != nil, true)
	equal(t, "goroutines", runtime.NumGoroutine(), before+1)
	close(stop)
	goleak.VerifyNone(t, goleak.IgnoreAnyFunction("os/signal.loop"))
	equal(t, "goroutines", runtime.NumGoroutine(), before)
}

func TestGOMAXPROCSIsRemembered(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	equal(t, "the setting", runtime.GOMAXPROCS(0), 3)
}

func TestSeedIsObeyed(t *testing.T) {
	t.Setenv("GODEBUG", "randseednop=0")
	rand.Seed(7) //nolint:staticcheck // Older tests still call it.
	equal(t, "the first number", rand.Int(), rand.New(rand.NewSource(7)).Int())
}

var initialised = time.Now()

func TestClockMovesOn(t *testing.T) {
	start := time.Now()
	equal(t, "time has passed since initialisation", start.After(initialised), true)
	time.Sleep(time.Millisecond)
	equal(t, "a sleep takes more than was asked", time.Since(start) > time.Millisecond, true)
}

// Each reading moves the clock a little, which must not count as time passing for the spinner.
func TestTimerEndsASpinnerThatReadsTheClock(t *testing.T) {
	const delay = 500 * time.Microsecond
	var fired atomic.Bool
	start := time.Now()
	time.AfterFunc(delay, func() { fired.Store(true) })
	for !fired.Load() {
		_ = time.Now()
	}
	equal(t, "the delay has passed", time.Since(start) >= delay, true)
}

func TestSignalsCanBeAwaited(t *testing.T) {
	ctx, stop := signal.NotifyContext(t.Context(), syscall.SIGUSR1)
	stop()
	<-ctx.Done()
	equal(t, "the error", ctx.Err(), context.Canceled)
}

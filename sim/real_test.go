//go:build linux

package sim_test

import (
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/timeshim"
)

// realStderrOf returns what reaches the real descriptor while fn runs.
func realStderrOf(t *testing.T, fn func()) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	expect(t, err, nil)
	saved, err := unix.Dup(unix.Stderr)
	expect(t, err, nil)
	expect(t, unix.Dup2(int(file.Fd()), unix.Stderr), nil)
	fn()
	expect(t, errors.Join(unix.Dup2(saved, unix.Stderr), unix.Close(saved), file.Close()), nil)
	text, err := os.ReadFile(file.Name())
	expect(t, err, nil)
	return string(text)
}

func TestAStallNamesTheSeedOnTheRealStandardErrorAlone(t *testing.T) {
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	var reported atomic.Bool
	// The limit is set here, since a patched run has no real clock.
	defer time.AfterFunc(time.Minute, func() { reported.Store(true) }).Stop()
	spin := func() error {
		for !reported.Load() {
		}
		return nil
	}
	watched := sim.WithHubOptions(hub.WithStallThreshold(10*time.Millisecond), hub.WithStallHook(func(hub.Stall) { reported.Store(true) }))
	printed := realStderrOf(t, func() { expect(t, sim.Run(77, spin, watched), nil) })
	if !strings.Contains(printed, "simulation of seed 77") || logged.Len() > 0 {
		t.Errorf("the standard error has %q, and the log %q", printed, &logged)
	}
}

func TestATraceMayGoWhereTheProgramPrints(t *testing.T) {
	needPreemption(t)
	printing := func() error {
		_, err := fmt.Fprintln(os.Stderr, "hello")
		return err
	}
	printed := realStderrOf(t, func() { expect(t, sim.Run(1, printing, sim.WithTrace(os.Stderr)), nil) })
	if !strings.Contains(printed, "\nhello\nstep 1 at 0s: main logs: hello\n") {
		t.Errorf("the standard error has %q", printed)
	}
}

func TestADoubleRunDoesNotCompareWhatIsPrinted(t *testing.T) {
	needPreemption(t)
	runs := 0
	printing := func() error {
		runs++
		fmt.Fprint(os.Stderr, strings.Repeat("a line\n", runs))
		return timeshim.Sleep(time.Second)
	}
	printed := realStderrOf(t, func() { expect(t, sim.Search(printing, sim.WithSeeds(1), sim.WithDoubleRun()), nil) })
	if strings.Count(printed, "a line") != 3 {
		t.Errorf("two runs printed %q", printed)
	}
}

func TestTheLongestSleepIsADeadlock(t *testing.T) {
	expect(t, sim.Run(1, func() error { return timeshim.Sleep(math.MaxInt64) }), hub.ErrDeadlock)
}

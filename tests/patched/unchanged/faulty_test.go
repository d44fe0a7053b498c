//go:build linux && !basepatch

package unchanged

import (
	cryptorand "crypto/rand"
	"flag"
	"math/rand"
	randv2 "math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/sim"
)

var drawnAtInit = []any{rand.Int(), randv2.Int(), cryptorand.Text()}

func needFaulty(t *testing.T) {
	t.Helper()
	if !*faulty {
		t.Skip("it is run by another test")
	}
}

func loseUpdate(t *testing.T) {
	t.Helper()
	var count atomic.Int32
	var adding sync.WaitGroup
	for range 2 {
		adding.Go(func() { count.Store(count.Load() + 1) })
	}
	adding.Wait()
	equal(t, "the count", count.Load(), 2)
}

func TestLosesAnUpdate(t *testing.T) {
	needFaulty(t)
	loseUpdate(t)
}

func TestLosesAnUpdateAfterACollection(t *testing.T) {
	needFaulty(t)
	runtime.GC()
	loseUpdate(t)
}

func TestAwaitsAFinalizer(t *testing.T) {
	needFaulty(t)
	done := make(chan struct{})
	runtime.SetFinalizer(new([64]byte), func(*[64]byte) { close(done) })
	runtime.GC()
	<-done
}

func TestIsBusyForASecond(t *testing.T) {
	needFaulty(t)
	var over atomic.Bool
	time.AfterFunc(time.Second, func() { over.Store(true) })
	for !over.Load() {
		continue
	}
}

func TestPrintsWhatInitialisationDrew(t *testing.T) {
	needFaulty(t)
	t.Log("drew", drawnAtInit)
}

func TestPrintsItsArguments(t *testing.T) {
	needFaulty(t)
	t.Log("given", words, flag.Args())
}

func TestStartsAProcess(t *testing.T) {
	needFaulty(t)
	check(exec.CommandContext(t.Context(), os.Args[0], "-test.run=^$").Run())
}

func TestLooksForItsExecutable(t *testing.T) {
	needFaulty(t)
	must(os.Executable())
}

func TestAsksForItsUsage(t *testing.T) {
	needFaulty(t)
	check(unix.Getrusage(syscall.RUSAGE_SELF, new(unix.Rusage)))
}

func TestStartsAHub(t *testing.T) {
	needFaulty(t)
	check(hub.Run(func() error { return nil }))
}

func TestExploresByItself(t *testing.T) {
	needFaulty(t)
	sim.Explore(t, func() error { return nil })
}

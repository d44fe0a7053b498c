//go:build linux && !basepatch

package patched

import (
	"fmt"
	"hash/maphash"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/greenhub/greenhub/sim"
)

// What package initialisation draws differs from one ordinary process to the next.
var (
	drawnAtInit  = rand.Uint64()
	hashedAtInit = maphash.Comparable(maphash.MakeSeed(), "greenhub")

	// worker serves every later caller in its process.
	worker = sync.OnceValue(func() chan int {
		jobs := make(chan int)
		go func() {
			for i := 0; ; i++ {
				jobs <- i
			}
		}()
		return jobs
	})
)

func TestExploreGivesEachSeedAFreshAndEqualProcess(t *testing.T) {
	needPatch(t)
	var trace strings.Builder
	dir := t.TempDir()
	sim.Explore(t, func() error {
		equal(t, "first job", <-worker(), 0)
		sim.Logf("%v %v %v %v %v", dir, drawnAtInit, hashedAtInit, runtime.NumCPU(), time.Now().Local())
		return nil
	}, sim.WithSeeds(3), sim.WithDoubleRun(), sim.WithTrace(&trace))
	sim.Explore(t, func() error { sim.Logf("the second call"); return nil }, sim.WithSeeds(1), sim.WithTrace(&trace))
	equal(t, "runs traced", strings.Count(trace.String(), "2000-01-01 00:00:00 +0000 UTC"), 6)
	contains(t, trace.String(), "the second call")
}

const failingVariable = "GREENHUB_TEST_FAILURE"

// TestFailsOnRequest is what TestExploreNamesTheSeed runs.
func TestFailsOnRequest(t *testing.T) {
	how := os.Getenv(failingVariable)
	if how == "" {
		t.Skip("it is run by another test")
	}
	sim.Explore(t, func() error {
		if sim.Rand().IntN(5) > 0 {
			t.Skip("which must not hide the seeds that fail")
		}
		go map[string]func(){
			"panic":   func() { panic("unlucky") },
			"t.Error": func() { t.Error("unlucky") },
			"os.Exit": func() { log.Fatal("unlucky") },
			"fatal":   func() { fmt.Println("unlucky"); new(sync.Mutex).Unlock() },
		}[how]()
		time.Sleep(time.Second)
		return nil
	})
}

func TestExploreNamesTheSeed(t *testing.T) {
	needPatch(t)
	for _, how := range []string{"panic", "t.Error", "os.Exit", "fatal"} {
		fail := func(env ...string) (seed string) {
			test := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestFailsOnRequest$")
			test.Env = append(append(os.Environ(), failingVariable+"="+how), env...)
			output, _ := test.CombinedOutput()
			contains(t, string(output), "unlucky", "go tool greenhub test")
			return regexp.MustCompile(`GREENHUB_SEED=\d+`).FindString(string(output))
		}
		seed := fail()
		equal(t, "the seed of the replay", fail(seed), seed)
	}
}

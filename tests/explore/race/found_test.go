//go:build linux && race

package race

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenhub/greenhub/sim"
)

// Each of these has one race, between the lines that end with its name.
var racy = map[string]func(){
	"variable": func() {
		n := 0
		together(
			func() { n = 1 }, // variable
			func() { n = 2 }, // variable
		)
		use(n)
	},
	"map": func() {
		m := map[int]int{}
		together(
			func() { m[1] = 1 },  // map
			func() { use(m[2]) }, // map
		)
	},
	"timer": func() {
		n := 0
		time.AfterFunc(time.Second, func() { use(n) }) // timer
		n = 1                                          // timer
		time.Sleep(time.Minute)
	},
	"timers": func() {
		n := 0
		time.AfterFunc(time.Second, func() { n = 1 })  // timers
		time.AfterFunc(time.Minute, func() { use(n) }) // timers
		time.Sleep(time.Hour)
	},
	"loop": func() {
		var wg sync.WaitGroup
		var i int
		for i = 0; i < 3; i++ { // loop
			wg.Go(func() { use(i) }) // loop
		}
		wg.Wait()
	},
	"sleep": func() {
		n := 0
		go func() { n = 1 }() // sleep
		<-time.After(time.Second)
		use(n) // sleep
	},
	"chatter": func() {
		n := 0
		go func() {
			n = 1 // chatter
			sim.Logf("%d", sim.Rand().Int())
		}()
		time.Sleep(time.Second)
		sim.Logf("%d", sim.Rand().Int())
		use(n) // chatter
	},
	"boot": func() {
		sim.NewHost("db", func() error {
			n := 0
			go func() { n = 1 }() // boot
			time.Sleep(time.Second)
			use(n) // boot
			return nil
		})
		time.Sleep(time.Minute)
	},
	"afterwards": func() {
		n := 0
		time.AfterFunc(0, func() { n = 1 }) // afterwards
		go func() {
			time.Sleep(time.Second)
			use(n) // afterwards
		}()
	},
	"panic": func() {
		n := 0
		go func() { n = 1 }() // panic
		time.Sleep(time.Second)
		panic(n) // panic
	},
	"window": func() {
		var open atomic.Bool
		n := 0
		together(func() {
			open.Store(true)
			n = 1 // window
			open.Store(false)
		}, func() {
			if open.Load() {
				use(n) // window
			}
		})
	},
}

//go:noinline
func use(int) {}

func together(fns ...func()) {
	var wg sync.WaitGroup
	for _, fn := range fns {
		wg.Go(fn)
	}
	wg.Wait()
}

// symptomOf returns the symptom that the comments in this file give a racy program.
func symptomOf(name string) string {
	var lines []string
	for i, line := range strings.Split(string(must(os.ReadFile("found_test.go"))), "\n") {
		if strings.HasSuffix(line, "// "+name) {
			lines = append(lines, fmt.Sprintf("found_test.go:%d", i+1))
		}
	}
	slices.Sort(lines)
	return ": data race at " + strings.Join(lines, ", ") + "\n"
}

func asMain(program func()) func() error {
	return func() error {
		program()
		return nil
	}
}

func TestSubjectRaces(t *testing.T) { racy[subject(t)]() }

func TestSubjectRacesInExplore(t *testing.T) {
	sim.Explore(t, asMain(racy[subject(t)]), sim.WithPreemption())
}

func TestSubjectRacesInSearch(t *testing.T) {
	err := sim.Search(asMain(racy[subject(t)]), sim.WithPreemption(), sim.WithDoubleRun())
	t.Log("is ErrRace:", errors.Is(err, sim.ErrRace), err)
}

func TestTheCommandFindsEachRace(t *testing.T) {
	for name := range racy {
		t.Run(name, func(t *testing.T) {
			output, _ := exploreSubject(t, "TestSubjectRaces", name, "")
			contains(t, output, symptomOf(name), "WARNING: DATA RACE", "each goroutine runs until it waits", "--- FAIL")
		})
	}
}

func TestSubjectOutlivesItsTest(t *testing.T) {
	subject(t)
	for range 8 {
		t.Run("brief", func(t *testing.T) { go t.Log("late") })
	}
}

func TestTheCommandFindsAUseOfATestAsItEnds(t *testing.T) {
	output, _ := exploreSubject(t, "TestSubjectOutlivesItsTest", "log", "")
	contains(t, output, ": data race at ", "testing/testing.go:")
}

func TestTheCommandShrinksAndReplaysARace(t *testing.T) {
	output, _ := exploreSubject(t, "TestSubjectRaces", "window", "")
	contains(t, output, " 1. ", " -seed ")
	replay := regexp.MustCompile(` -seed '?([^ ']+)`).FindStringSubmatch(output)[1]
	output, _ = exploreSubject(t, "TestSubjectRaces", "window", replay)
	contains(t, output, symptomOf("window"))
}

func TestExploreShrinksAndReplaysARace(t *testing.T) {
	output, _ := runSubject(t, "TestSubjectRacesInExplore", "window")
	contains(t, output, symptomOf("window"), "WARNING: DATA RACE", " 1. ", "GREENHUB_SEED=")
	replay := regexp.MustCompile(`GREENHUB_SEED=\S+`).FindString(output)
	output, _ = runSubject(t, "TestSubjectRacesInExplore", "window", strings.ReplaceAll(replay, "'", ""))
	contains(t, output, symptomOf("window"))
}

func TestSearchSaysThatItCannotShrinkARace(t *testing.T) {
	output, _ := runSubject(t, "TestSubjectRacesInSearch", "variable")
	contains(t, output, "WARNING: DATA RACE", "is ErrRace: true seed 1: the race detector", "only once in a process")
}

func TestWithoutPreemptionTheBatonOrdersEverything(t *testing.T) {
	needPatch(t)
	for _, name := range []string{"variable", "map", "timer", "sleep"} {
		if err := sim.Search(asMain(racy[name]), sim.WithSeeds(5)); err != nil {
			t.Error(name, err)
		}
	}
}

package testkit

import (
	"os"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/world"
	"github.com/greenhub/greenhub/poller"
	"github.com/greenhub/greenhub/timeshim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestRunCoversEachBatonAndBackEndInAHub(t *testing.T) {
	t.Setenv("CI", "")
	backends := append(poller.Backends(), poller.None)
	for slow, want := range map[string]int{"": max(2, len(backends)), "1": 2 * len(backends)} {
		t.Setenv(slowVariable, slow)
		hubs, batons, seen := map[*hub.Hub]bool{}, map[string]bool{}, map[poller.Backend]bool{}
		Run(t, func(t *testing.T) {
			backend := world.Backend(core.Current())
			baton, _, _ := strings.Cut(t.Name(), "-")
			hubs[hub.Current()], batons[baton], seen[backend] = true, true, true
			if polls := backend != poller.None; !On(t, backend) || On(t, poller.None) == polls || HasPoller() != polls {
				t.Errorf("On or HasPoller is wrong about %v", backend)
			}
		})
		if len(hubs) != want || hubs[nil] || len(batons) != 2 || len(seen) != len(backends) {
			t.Errorf("ran in hubs %v on %v and %v, want %d on both batons and %v", hubs, batons, seen, want, backends)
		}
	}
}

func TestSlowRunsOnlyWhenAsked(t *testing.T) {
	for _, c := range []struct {
		ci, slow string
		want     bool
	}{{"", "", false}, {"true", "", true}, {"", "1", true}} {
		t.Setenv("CI", c.ci)
		t.Setenv(slowVariable, c.slow)
		ran := false
		t.Run("", func(t *testing.T) { Slow(t, "takes long"); ran = true })
		if ran != c.want {
			t.Errorf("%+v: ran = %v", c, ran)
		}
	}
}

func TestRunVirtualGivesEachRunItsOwnClock(t *testing.T) {
	RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		if err := timeshim.Sleep(time.Hour); err != nil || clock.Elapsed() != time.Hour {
			t.Errorf("Sleep = %v after %v, want nil after an hour", err, clock.Elapsed())
		}
	})
}

func TestInChildRunsOnlyTheCallingSubtest(t *testing.T) {
	for _, name := range []string{"a (b)+", "a (b)+ longer", "c/d"} {
		t.Run(name, func(t *testing.T) {
			if target := os.Getenv(childVariable); target != "" && target != t.Name() {
				t.Fatalf("ran in the child for %s", target)
			}
			if got, want := InChild(t), os.Getenv(childVariable) != ""; got != want {
				t.Errorf("InChild = %v, want %v", got, want)
			}
		})
	}
}

func TestWatchdogShowsTheStuckGoroutine(t *testing.T) {
	if startedFor(t) {
		watch(t, time.Millisecond)
		time.Sleep(hangLimit)
		return
	}
	output, err := runChild(t)
	if err == nil || !strings.Contains(output, "is still running") || !strings.Contains(output, "testkit."+t.Name()) {
		t.Errorf("child ended with %v, want a failure and its stack:\n%s", err, output)
	}
}

func TestNeedProgramFailsOnlyInCI(t *testing.T) {
	for ci, verdict := range map[string]string{"true": "--- FAIL", "false": "--- SKIP"} {
		t.Run("CI="+ci, func(t *testing.T) {
			if startedFor(t) {
				t.Setenv("CI", ci)
				NeedProgram(t, "greenhub-no-such-program")
				return
			}
			if output, _ := runChild(t); !strings.Contains(output, verdict+": "+t.Name()) {
				t.Errorf("want %q in:\n%s", verdict, output)
			}
		})
	}
}

func TestOpenDescriptorsSeesAFile(t *testing.T) {
	before := OpenDescriptors(t)
	file, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if got := OpenDescriptors(t); got != before+1 {
		t.Errorf("%d descriptors after opening one, %d before", got, before)
	}
}

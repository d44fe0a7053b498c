package testkit

import (
	"os"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/poller"
	"github.com/greenhub/greenhub/timeshim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestRunCoversEveryCombinationInAHub(t *testing.T) {
	hubs := map[*hub.Hub]bool{}
	Run(t, func(*testing.T) { hubs[hub.Current()] = true })
	if want := 2 * (len(poller.Backends()) + 1); len(hubs) != want || hubs[nil] {
		t.Errorf("ran in hubs %v, want %d of them", hubs, want)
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

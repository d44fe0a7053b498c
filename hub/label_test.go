package hub_test

import (
	"bytes"
	"context"
	"regexp"
	"runtime/pprof"
	"runtime/trace"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/timeshim"
)

// wantLabels checks the greenlet names in a goroutine profile, one for each goroutine.
func wantLabels(t *testing.T, want string) {
	t.Helper()
	var profile strings.Builder
	wantErr(t, pprof.Lookup("goroutine").WriteTo(&profile, 1), nil)
	var names []string
	for _, match := range regexp.MustCompile(`(?m)^(\d+) @.*\n# labels: \{"greenlet":"(label-\w+)"`).FindAllStringSubmatch(profile.String(), -1) {
		names = append(names, match[1]+" "+match[2])
	}
	slices.Sort(names)
	wantEqual(t, "labels", strings.Join(names, ", "), want)
}

func TestProfilesShowNames(t *testing.T) {
	eachBaton(t, func(t *testing.T, baton hub.Option) {
		hubtest.Run(t, func() {
			greenlet.Current().SetName("label-self")
			wantLabels(t, "1 label-self")

			wantErr(t, spawnNamed("label-dead", func() error { return nil }).Join(), nil)
			wantLabels(t, "1 label-self")

			var wait hub.Waiter
			g := spawnNamed("label-first", func() error {
				wait = hub.NewWaiter()
				_ = wait.Park("a new name", nil)
				return parkUntilCancelled()
			})
			greenlet.Spawn(parkUntilCancelled) // must inherit no name
			_ = greenlet.Yield()
			wantLabels(t, "1 label-first, 1 label-self")

			_, _ = hub.Offload(func(context.Context) (int, error) {
				// This goroutine has its caller's label, and may outlive the call for a moment.
				pprof.SetGoroutineLabels(context.Background())
				g.SetName("label-second")
				return 0, nil
			})
			wait.Wake()
			_ = greenlet.Yield()
			wantLabels(t, "1 label-second, 1 label-self")
		}, baton)
	})
}

func TestTracesShowNames(t *testing.T) {
	if trace.IsEnabled() {
		t.Skip("a trace is running already")
	}
	var recorded bytes.Buffer
	hubtest.Run(t, func() {
		spawnNamed("older than the trace", func() (err error) {
			for err == nil {
				err = timeshim.Sleep(time.Millisecond)
			}
			return err
		})
		_ = greenlet.Yield()
		wantErr(t, trace.Start(&recorded), nil)
		defer trace.Stop()
		hub.Current().Dump() // a probe now, rather than at the monitor's next tick
		wantErr(t, spawnNamed("born in the trace", func() error { return timeshim.Sleep(2 * time.Millisecond) }).Join(), nil)
	})
	for _, name := range []string{"older than the trace", "born in the trace"} {
		wantEqual(t, name, bytes.Contains(recorded.Bytes(), []byte(name)), true)
	}
}

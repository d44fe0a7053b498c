package greenlet_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

func explode() error { panic(errBoom) }

func TestPanicAndGoexitEndOneGreenlet(t *testing.T) {
	cases := map[string]struct {
		fn    func() error
		value error
		frame string
	}{
		"panic":  {explode, errBoom, "explode"},
		"Goexit": {func() error { runtime.Goexit(); return nil }, hub.ErrGoexit, "runtime.Goexit"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
				var tr trace
				reports := reported(t, opts, func() {
					bystander := greenlet.Spawn(sleeper(time.Hour))
					g := greenlet.Spawn(func() error {
						defer func() { wantErr(t, timeshim.Sleep(time.Minute), nil); tr.add("defer") }()
						return greenlet.Timeout(time.Second, c.fn)
					})
					g.Link(func(*greenlet.Greenlet) { tr.add("link") })
					crash, ok := errors.AsType[*hub.PanicError](g.Join())
					if !ok || !errors.Is(crash, c.value) || !strings.Contains(string(crash.Stack), c.frame) {
						t.Errorf("Join = %v, want a PanicError of %v through %s", g.Err(), c.value, c.frame)
					}
					wantErr(t, bystander.Join(), nil)
				})
				want(t, "events", tr.String(), "defer link")
				want(t, "reports of what Join returned", len(reports), 0)
				reports = reported(t, opts, func() { wantErr(t, greenlet.Spawn(c.fn).Wait(), nil) })
				want(t, "reports", len(reports), 1)
				wantErr(t, errors.Join(reports...), c.value)
			})
		})
	}
}

func TestWhatReachesTheErrorHandler(t *testing.T) {
	fail := func() error { return errBoom }
	afterKill := func(outcome func(kill error) error) func() {
		return func() { greenlet.Spawn(func() error { return outcome(parkForever()) }) }
	}
	cases := map[string]struct {
		start   func()
		reports int
	}{
		"unwatched error": {func() { greenlet.Spawn(fail) }, 1},
		"joined error":    {func() { _ = greenlet.Spawn(fail).Join() }, 0},
		"linked error":    {func() { greenlet.Spawn(fail).Link(func(*greenlet.Greenlet) {}) }, 1},
		"joiner gave up":  {func() { _ = greenlet.Timeout(0, greenlet.SpawnLater(time.Second, fail).Join) }, 1},
		"unwatched timeout": {func() {
			greenlet.Spawn(func() error { return greenlet.Timeout(time.Second, parkForever) })
		}, 1},
		"future's error": {func() { greenlet.Async(func() (int, error) { return 0, errBoom }) }, 1},
		"future's error, got late": {func() {
			f := greenlet.Async(func() (int, error) { return 0, errBoom })
			_ = timeshim.Sleep(time.Hour)
			_, _ = f.Get()
		}, 0},
		"future's panic":       {func() { greenlet.Async(func() (int, error) { return 0, explode() }) }, 1},
		"link's panic":         {func() { greenlet.Spawn(nothing).Link(func(*greenlet.Greenlet) { _ = explode() }) }, 1},
		"nil pointer as error": {func() { greenlet.Spawn(func() error { return (*os.PathError)(nil) }) }, 1},
		"someone's Canceled":   {func() { greenlet.Spawn(func() error { return context.Canceled }) }, 1},

		"wrapped kill":         {afterKill(func(kill error) error { return fmt.Errorf("read: %w", kill) }), 0},
		"kill as Canceled":     {afterKill(func(error) error { return greenlet.Context().Err() }), 0},
		"kill and Canceled":    {afterKill(func(kill error) error { return errors.Join(kill, context.Canceled) }), 0},
		"kill and failure":     {afterKill(func(kill error) error { return errors.Join(kill, errBoom) }), 1},
		"Canceled and failure": {afterKill(func(error) error { return errors.Join(context.Canceled, errBoom) }), 1},
		"panic with a kill":    {afterKill(func(kill error) error { panic(kill) }), 1},
	}
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		for name, c := range cases {
			reports := reported(t, opts, func() { c.start(); wantErr(t, timeshim.Sleep(time.Hour), nil) })
			want(t, name+": reports", len(reports), c.reports)
		}
	})
}

func TestReportNamesTheGreenlet(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		reports := reported(t, opts, func() {
			greenlet.Spawn(func() error { return errBoom }).SetName("worker")
			wantErr(t, greenlet.Yield(), nil)
		})
		want(t, "reports", fmt.Sprint(reports), `[greenlet 2 "worker": boom]`)
	})
}

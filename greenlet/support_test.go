package greenlet_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

var errBoom = errors.New("boom")

func nothing() error { return nil }

// parkForever returns only when the caller is cancelled.
func parkForever() error { return hub.NewWaiter().Park("forever", nil) }

func sleeper(d time.Duration) func() error {
	return func() error { return timeshim.Sleep(d) }
}

// parked returns a greenlet that has started, and waits to be killed.
func parked(t *testing.T) *greenlet.Greenlet {
	t.Helper()
	g := greenlet.Spawn(parkForever)
	wantErr(t, greenlet.Yield(), nil)
	return g
}

// wantErr checks that err matches every target; a nil target asks for no error.
func wantErr(t *testing.T, err error, targets ...error) {
	t.Helper()
	for _, target := range targets {
		if !errors.Is(err, target) {
			t.Errorf("got error %v, want %v", err, target)
		}
	}
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func wantPanic(t *testing.T, text string, fn func()) {
	t.Helper()
	defer func() {
		t.Helper()
		if got := fmt.Sprint(recover()); !strings.Contains(got, text) {
			t.Errorf("got panic %q, want one with %q", got, text)
		}
	}()
	fn()
}

// trace records the order of events in one hub.
type trace []string

func (tr *trace) add(event string) { *tr = append(*tr, event) }
func (tr *trace) String() string   { return strings.Join(*tr, " ") }

func (tr *trace) step(event string) func() error {
	return func() error { tr.add(event); return nil }
}

// reported runs main on virtual time, and returns what the error handler got.
func reported(t *testing.T, opts []hub.Option, main func()) (reports []error) {
	t.Helper()
	wantErr(t, hub.Run(func() error { main(); return nil }, append(opts,
		hub.WithClock(hubtest.NewClock()),
		hub.WithStrictDeadlock(),
		hub.WithErrorHandler(func(err error) { reports = append(reports, err) }),
	)...), nil)
	return reports
}

// everywhere runs body on the real clock: as a greenlet, and on a plain goroutine.
func everywhere(t *testing.T, body func(t *testing.T)) {
	t.Helper()
	testkit.Run(t, body)
	t.Run("plain", body)
}

// outsiders are the places, other than its own hub, that can use a greenlet.
// Each runs fn there, and parks only its caller meanwhile.
var outsiders = map[string]func(fn func() error, opts ...hub.Option) error{
	"goroutine": func(fn func() error, _ ...hub.Option) error { return offHub(fn) },
	"second hub": func(fn func() error, opts ...hub.Option) error {
		return offHub(func() error { return hub.Run(fn, append(opts, hub.WithStrictDeadlock())...) })
	},
}

func offHub(fn func() error) error {
	_, err := hub.Offload(func(context.Context) (struct{}, error) { return struct{}{}, fn() })
	return err
}

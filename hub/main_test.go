package hub_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
)

// hangLimit bounds waits that take milliseconds unless something is broken.
const hangLimit = 20 * time.Second

var errBoom = errors.New("boom")

func TestMain(m *testing.M) {
	// Stragglers are never resumed, so the tests that make them leak by design.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/greenhub/greenhub/hub_test.straggleIn"))
}

func straggle() error {
	return straggleIn(func() { hub.NewWaiter().ParkShielded("a wait that never ends") })
}

func straggleIn(wait func()) error {
	return greenlet.Shield(func() error { wait(); return nil })
}

func parkUntilCancelled() error { return hub.NewWaiter().Park("the test's wait", nil) }

func with(opts []hub.Option, more ...hub.Option) []hub.Option { return slices.Concat(opts, more) }

// wantErr checks that err matches want, which may be nil, and mentions each phrase.
func wantErr(t *testing.T, err, want error, phrases ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
	wantText(t, err, phrases...)
}

func wantText(t *testing.T, value any, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if text := fmt.Sprint(value); !strings.Contains(text, phrase) {
			t.Errorf("%q does not mention %q", text, phrase)
		}
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func panicOf(fn func()) (value any) {
	defer func() { value = recover() }()
	fn()
	return nil
}

// serve runs a hub in the background until the test ends.
func serve(t *testing.T, opts ...hub.Option) *hub.Hub {
	started, done := make(chan *hub.Hub), make(chan error)
	var stop hub.Waiter
	go func() {
		done <- hub.Run(func() error {
			defer hub.Current().Hold()()
			stop = hub.NewWaiter()
			started <- hub.Current()
			return stop.Park("the end of the test", nil)
		}, with(opts, hub.WithStrictDeadlock())...)
	}()
	t.Cleanup(func() {
		stop.Wake()
		wantErr(t, <-done, nil)
	})
	return <-started
}

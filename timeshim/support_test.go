package timeshim_test

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/timeshim"
)

func wantErr(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Errorf("got error %v, want %v", err, target)
	}
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

// waitable is a Timer or a Ticker.
type waitable interface{ Wait() (time.Time, error) }

func waitOn(w waitable) func() error {
	return func() error { _, err := w.Wait(); return err }
}

// wantDue waits, and checks the time delivered as an offset from start.
func wantDue(t *testing.T, w waitable, start time.Time, offset time.Duration) {
	t.Helper()
	due, err := w.Wait()
	wantErr(t, err, nil)
	want(t, "due", due.Sub(start), offset)
}

// everywhere runs body on the real clock: as a greenlet, and on a plain goroutine.
func everywhere(t *testing.T, body func(t *testing.T)) {
	t.Helper()
	testkit.Run(t, body)
	t.Run("plain", body)
}

// fromOutside runs body with a function that calls fn a little later: once on a
// plain goroutine, and once in a second hub.
func fromOutside(t *testing.T, body func(t *testing.T, soon func(fn func()))) {
	t.Helper()
	var outsiders sync.WaitGroup
	for name, place := range map[string]func(func() error) error{
		"goroutine":  func(fn func() error) error { return fn() },
		"second hub": func(fn func() error) error { return hub.Run(fn) },
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(t *testing.T) {
				defer outsiders.Wait()
				body(t, func(fn func()) {
					outsiders.Add(1)
					monkey.Go(func() {
						defer outsiders.Done()
						wantErr(t, place(func() error { defer fn(); return timeshim.Sleep(2 * time.Millisecond) }), nil)
					})
				})
			})
		})
	}
}

//go:build patched

// Package clients uses go-redis and pgx from greenlets. The tests of the parent
// directory start a server and run these in a patched build; the tag keeps other
// builds from compiling both libraries for nothing.
package clients

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/timeshim"
)

const (
	greenlets = 100
	rounds    = 10
	poolSize  = 3
)

// inHub runs body as a main greenlet, and gives it the server's URL.
func inHub(t *testing.T, body func(url string) error) {
	t.Helper()
	url := os.Getenv("COMPAT_SERVER")
	if url == "" || !monkey.Patched() {
		t.Fatal("run go test in the parent directory, which starts the server and patches the build")
	}
	if err := hub.Run(func() error { return body(url) }); err != nil {
		t.Fatal(err)
	}
}

// crowd has every greenlet draw numbers from the server's counter, and keeps the
// books with no lock: the race detector objects if two ever run at once.
func crowd(draw func(context.Context) (int64, error)) error {
	drawn := map[int64]bool{}
	inside, peak := 0, 0
	err := together(greenlets, func() error {
		for range rounds {
			inside++
			peak = max(peak, inside)
			n, err := draw(greenlet.Context())
			inside--
			if err != nil {
				return err
			}
			drawn[n] = true
		}
		return nil
	})
	if err != nil {
		return err
	}
	for n := range int64(greenlets * rounds) {
		if !drawn[n+1] {
			return fmt.Errorf("nobody drew %d", n+1)
		}
	}
	if peak <= poolSize {
		return fmt.Errorf("at most %d calls overlapped, so none waited for the pool", peak)
	}
	return nil
}

// cancelCrowd times out more endless calls than the pool holds, so that some are
// waiting for the server and the rest for a connection.
func cancelCrowd(endless func(context.Context) error) error {
	return together(greenlets, func() error { return timesOut(func() error { return endless(greenlet.Context()) }) })
}

func timesOut(endless func() error) error {
	if err := greenlet.Timeout(300*time.Millisecond, endless); !errors.Is(err, hub.ErrTimeout) {
		return fmt.Errorf("an endless call ended with %v, want ErrTimeout", err)
	}
	return nil
}

// whileBlocked shows that the hub runs during a call: blocking can end only by
// release, which another greenlet calls once the server counts one waiter.
func whileBlocked(blocking, release func() error, waiters func() (int, error)) error {
	call := greenlet.Spawn(blocking)
	if err := awaitCount(waiters, 1); err != nil {
		return err
	}
	if err := release(); err != nil {
		return err
	}
	return greenlet.JoinAll(call)
}

func together(n int, fn func() error) error {
	all := make([]*greenlet.Greenlet, n)
	for i := range all {
		all[i] = greenlet.Spawn(fn)
	}
	return greenlet.JoinAll(all...)
}

// awaitCount polls until the server has that many waiting calls.
func awaitCount(count func() (int, error), want int) error {
	got := -1
	err := greenlet.Timeout(20*time.Second, func() (err error) {
		for {
			got, err = count()
			if err != nil || got == want {
				return err
			}
			if err := timeshim.Sleep(5 * time.Millisecond); err != nil {
				return err
			}
		}
	})
	if err != nil {
		return fmt.Errorf("the server has %d waiting calls, want %d: %w", got, want, err)
	}
	return nil
}

package syncshim_test

import (
	"errors"
	"flag"
	"fmt"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

// A fixed seed makes runs repeat; -rapid.seed=0 picks a random one.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestMain(m *testing.M) { testkit.MainWithoutDescriptors(m) }

var batons = []hub.Baton{hub.ChannelBaton, hub.CoroutineBaton}

// inHub runs body as the main greenlet, on a fake clock.
func inHub(t *testing.T, body func(t *testing.T)) {
	t.Helper()
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) { body(t) })
}

// limitTime ends the process, showing every stack, if t hangs.
func limitTime(t *testing.T) {
	watchdog := time.AfterFunc(time.Minute, func() {
		debug.SetTraceback("all")
		panic(t.Name() + " hangs")
	})
	t.Cleanup(func() { watchdog.Stop() })
}

// settle lets every other greenlet run until it parks. It needs a fake clock.
func settle() { _ = timeshim.Sleep(time.Nanosecond) }

// trace records what greenlets of one hub did, in order.
type trace []string

// start runs call as a greenlet until it parks, and notes name when it returns.
func (tr *trace) start(name string, call func() error) *greenlet.Greenlet {
	g := greenlet.Spawn(func() error {
		switch err := call(); {
		case err == nil:
			*tr = append(*tr, name)
		case errors.Is(err, hub.ErrKilled):
			*tr = append(*tr, name+":killed")
		default:
			*tr = append(*tr, name+":"+err.Error())
		}
		return nil
	})
	settle()
	return g
}

// want settles, then checks and clears the trace.
func (tr *trace) want(t *testing.T, want string) {
	t.Helper()
	settle()
	wantEqual(t, "trace", strings.Join(*tr, " "), want)
	*tr = nil
}

// expect makes a getter into a call that fails unless it gets want.
func expect[T comparable](get func() (T, error), want T) func() error {
	return func() error {
		got, err := get()
		if err == nil && got != want {
			return fmt.Errorf("got %v, want %v", got, want)
		}
		return err
	}
}

func errorOf[T any](_ T, err error) error { return err }

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func wantErr(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: error %v, want %v", what, got, want)
	}
}

func wantPanic(t *testing.T, want string, fn func()) {
	t.Helper()
	defer func() {
		t.Helper()
		if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
			t.Errorf("panic %q, want one with %q", got, want)
		}
	}()
	fn()
}

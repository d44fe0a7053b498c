package offhub_test

import (
	"errors"
	"testing"

	"go.uber.org/goleak"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errBroken = errors.New("broken")

// An owner is the least that a Call, Reader or Writer needs around it. Tests hold mu throughout,
// except while they wait.
type owner struct {
	mu      native.Mutex
	waiting wait.Queue[struct{}]
}

func (o *owner) await(t *testing.T, done func() bool) {
	t.Helper()
	check(t, o.waiting.Until(&o.mu, "the test's call", core.Outside, done))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func wantPanic(t *testing.T, want error, fn func()) {
	t.Helper()
	defer func() {
		t.Helper()
		err, _ := recover().(error)
		wantError(t, err, want)
	}()
	fn()
}

// killWhenParked runs call in a greenlet, and kills that once it waits.
func killWhenParked(t *testing.T, call func() error) {
	t.Helper()
	caller := greenlet.Async(func() (error, error) { return call(), nil })
	check(t, greenlet.WaitIdle())
	caller.Kill()
	outcome, err := caller.Get()
	check(t, err)
	wantError(t, outcome, greenlet.ErrKilled)
}

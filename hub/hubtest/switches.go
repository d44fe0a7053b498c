package hubtest

import (
	"testing"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// AssertSwitches calls fn, and fails the test unless fn gave up the baton at
// least once. The caller must be a greenlet.
func AssertSwitches(t testing.TB, fn func()) {
	t.Helper()
	if switches(t, fn) == 0 {
		t.Error("hubtest: the block never switched; it either did not wait, or waited in one of Go's own ways and stalled the hub")
	}
}

// AssertNoSwitch calls fn, and fails the test if fn gave up the baton, even with
// no other greenlet ready to take it. The caller must be a greenlet.
func AssertNoSwitch(t testing.TB, fn func()) {
	t.Helper()
	if n := switches(t, fn); n > 0 {
		t.Errorf("hubtest: the block gave up the baton (%d switches), so other greenlets could run in the middle of it", n)
	}
}

func switches(t testing.TB, fn func()) uint64 {
	t.Helper()
	if !core.Current().IsGreenlet() {
		t.Fatal("hubtest: only a greenlet can switch; call this inside hubtest.Run")
	}
	h := hub.Current()
	before := h.Stats().Switches
	fn()
	return h.Stats().Switches - before
}

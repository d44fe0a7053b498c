package hubtest_test

import (
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/timeshim"
)

type verdict struct {
	testing.TB
	failed bool
}

func (v *verdict) Error(...any)          { v.failed = true }
func (v *verdict) Errorf(string, ...any) { v.failed = true }

func TestSwitchAssertions(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		for name, c := range map[string]struct {
			block    func()
			switches bool
		}{
			"a yield":       {func() { _ = greenlet.Yield() }, true},
			"a sleep":       {func() { _ = timeshim.Sleep(time.Second) }, true},
			"a spawn":       {func() { greenlet.Spawn(func() error { return nil }) }, false},
			"a native wait": {func() { time.Sleep(time.Microsecond) }, monkey.Patched()},
		} {
			does, doesNot := &verdict{TB: t}, &verdict{TB: t}
			hubtest.AssertSwitches(does, c.block)
			hubtest.AssertNoSwitch(doesNot, c.block)
			if does.failed == c.switches || doesNot.failed != c.switches {
				t.Errorf("%s: AssertSwitches failed: %v; AssertNoSwitch failed: %v", name, does.failed, doesNot.failed)
			}
		}
	})
}

package hubtest_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fakeTB records a test's verdict, and ends goroutines as testing.T does.
type fakeTB struct {
	testing.TB
	failed, skipped bool
	log             string
}

func (*fakeTB) Helper()         {}
func (f *fakeTB) Failed() bool  { return f.failed }
func (f *fakeTB) Skipped() bool { return f.skipped }
func (f *fakeTB) FailNow() {
	f.failed = true
	runtime.Goexit()
}
func (f *fakeTB) SkipNow() {
	f.skipped = true
	runtime.Goexit()
}

func (f *fakeTB) Errorf(format string, args ...any) {
	f.failed = true
	f.log += fmt.Sprintf(format, args...)
}

func (f *fakeTB) Fatalf(format string, args ...any) {
	f.Errorf(format, args...)
	f.FailNow()
}

// beside runs fn in a greenlet while the caller sleeps until it is killed.
func beside(fn func()) {
	greenlet.Spawn(func() error { fn(); return nil })
	_ = timeshim.Sleep(time.Hour)
}

func TestVerdicts(t *testing.T) {
	type verdict struct{ failed, skipped, wentOn bool }
	fatal := verdict{failed: true}
	cases := map[string]struct {
		body func(testing.TB)
		want verdict
		log  string
	}{
		"pass":                {func(testing.TB) {}, verdict{wentOn: true}, ""},
		"Fatal in main":       {testing.TB.FailNow, fatal, ""},
		"Skip in main":        {testing.TB.SkipNow, verdict{skipped: true}, ""},
		"Fatal in a greenlet": {func(tb testing.TB) { beside(tb.FailNow) }, fatal, ""},
		"Skip in a greenlet":  {func(tb testing.TB) { beside(tb.SkipNow) }, verdict{skipped: true}, ""},
		"Fatal in a callback": {func(tb testing.TB) { beside(func() { hub.Microtask(tb.FailNow) }) }, fatal, ""},
		"Fatal in shutdown":   {func(tb testing.TB) { _ = hub.Current().Post(tb.FailNow) }, fatal, ""},
		"Fatal in Offload": {func(tb testing.TB) {
			_, _ = hub.Offload(func(context.Context) (int, error) { tb.FailNow(); return 0, nil })
		}, fatal, ""},
		"bare Goexit": {func(testing.TB) { beside(runtime.Goexit) }, fatal, "Goexit"},
		"panic":       {func(testing.TB) { panic("boom") }, fatal, "boom"},
		"deadlock":    {func(testing.TB) { _ = hub.NewWaiter().Park("a reply", nil) }, fatal, "waiting in a reply"},
		"unhandled error": {func(testing.TB) {
			greenlet.Spawn(func() error { return errors.New("boom") })
			_ = greenlet.Yield()
		}, verdict{failed: true, wentOn: true}, "boom"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
				tb, wentOn := new(fakeTB), false
				var test sync.WaitGroup
				test.Go(func() {
					hubtest.Run(tb, func() { c.body(tb) }, opts...)
					wentOn = true
				})
				test.Wait()
				if got := (verdict{tb.failed, tb.skipped, wentOn}); got != c.want {
					t.Errorf("verdict = %+v, want %+v", got, c.want)
				}
				if !strings.Contains(tb.log, c.log) || c.log == "" && tb.log != "" {
					t.Errorf("log = %q, want %q", tb.log, c.log)
				}
			})
		})
	}
}

func TestAGroupsFailureFailsTheTestUnlessAJoinIsUnderWay(t *testing.T) {
	boom := errors.New("boom")
	for _, joinAfter := range []time.Duration{0, time.Second} {
		tb := new(fakeTB)
		hubtest.Run(tb, func() {
			var group greenlet.Group
			group.Spawn(func() error { return boom })
			group.Spawn(func() error { return timeshim.Sleep(time.Hour) })
			_ = timeshim.Sleep(joinAfter)
			if err := group.Join(); !errors.Is(err, boom) {
				t.Errorf("Join = %v, want %v", err, boom)
			}
		}, hub.WithClock(hubtest.NewClock()))
		if want := joinAfter > 0; tb.failed != want {
			t.Errorf("with a Join after %v, failed = %v, want %v", joinAfter, tb.failed, want)
		}
	}
}

func TestRealSkipInGreenlet(t *testing.T) {
	var inner *testing.T
	t.Run("skipped", func(t *testing.T) {
		inner = t
		hubtest.Run(t, func() { beside(t.SkipNow) })
		t.Error("the test went on")
	})
	if !inner.Skipped() {
		t.Error("the test was not skipped")
	}
}

func TestClockSaturatesAndNeverGoesBack(t *testing.T) {
	clock := hubtest.NewClock()
	clock.Advance(time.Hour)
	clock.Advance(math.MaxInt64)
	if got := clock.Elapsed(); got != math.MaxInt64 {
		t.Errorf("Elapsed = %v, want the longest Duration", got)
	}
	defer func() {
		if recover() == nil {
			t.Error("Advance accepted a negative duration")
		}
	}()
	clock.Advance(-1)
}

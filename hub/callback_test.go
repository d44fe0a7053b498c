package hub_test

import (
	"context"
	"fmt"
	"log"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

func TestOrder(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		var order string
		note := func(s string) func() { return func() { order += s } }
		timeshim.AfterFunc(0, note("7"))
		greenlet.Spawn(func() error { hub.Microtask(note("5")); order += "4"; return nil })
		wantErr(t, hub.Current().Post(note("6")), nil)
		hub.Microtask(func() { hub.Microtask(note("3")); order += "1" })
		hub.Microtask(note("2"))
		order += "0"
		wantErr(t, timeshim.Sleep(time.Millisecond), nil)
		wantEqual(t, "order", order, "01234567")
	})
}

func TestMicrotaskBudget(t *testing.T) {
	for budget, want := range map[int]string{0: "mmmmmg", 2: "mm3gmm1m", 5: "mmmmmg"} {
		testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
			var order string
			hook := func(pending int) { order += fmt.Sprint(pending) }
			hubtest.Run(t, func() {
				greenlet.Spawn(func() error { order += "g"; return nil })
				for range 5 {
					hub.Microtask(func() { order += "m" })
				}
				wantErr(t, timeshim.Sleep(time.Second), nil)
			}, with(opts, hub.WithClock(hubtest.NewClock()), hub.WithMicrotaskBudget(budget), hub.WithMicrotaskHook(hook))...)
			wantEqual(t, "order", order, want)
		})
	}
}

func TestCallbacksCannotBlock(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		aborted := false
		hub.Microtask(func() {
			_, offload := hub.Offload(func(context.Context) (int, error) { return 0, nil })
			_, _, recv := hub.Recv(make(chan int))
			for _, err := range []error{
				offload, recv, hub.Send(make(chan int), 1), greenlet.Yield(), timeshim.Sleep(time.Hour),
				hub.Current().Do(func() error { return nil }),
				hub.NewWaiter().Park("", func() { aborted = true }),
			} {
				wantErr(t, err, hub.ErrCannotBlock)
			}
			wantText(t, panicOf(func() { hub.NewWaiter().ParkShielded("") }), "cannot block")
		})
		wantErr(t, greenlet.Yield(), nil)
		wantEqual(t, "aborted", aborted, true)
	})
}

func TestErrorHandlerGetsWhatNobodyElseSees(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		var reports []error
		hubtest.Run(t, func() {
			greenlet.Spawn(func() error { return errBoom }).SetName("orphan")
			greenlet.Spawn(func() error { panic("in a greenlet") })
			greenlet.Spawn(parkUntilCancelled)
			wantErr(t, hub.Current().Post(func() { panic("in a callback") }), nil)
			wantErr(t, greenlet.Spawn(func() error { return errBoom }).Join(), errBoom)
		}, with(opts, hub.WithErrorHandler(func(err error) { reports = append(reports, err) }))...)
		if len(reports) != 3 {
			t.Fatalf("got %d reports, want 3: %v", len(reports), reports)
		}
		wantErr(t, reports[0], errBoom, "orphan")
		wantText(t, reports[1], "in a greenlet", "callback_test.go")
		wantText(t, reports[2], "in a callback", "callback_test.go")
	})
}

func TestFailingErrorHandlerIsLoggedOnce(t *testing.T) {
	defer log.SetOutput(log.Writer())
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		for _, fail := range []func(){runtime.Goexit, func() { panic("again") }} {
			var logged strings.Builder
			log.SetOutput(&logged)
			calls := 0
			wantErr(t, hub.Run(func() error {
				greenlet.Spawn(func() error { return errBoom })
				return timeshim.Sleep(time.Millisecond)
			}, with(opts, hub.WithErrorHandler(func(error) { calls++; fail() }))...), nil)
			wantEqual(t, "handler calls", calls, 1)
			wantText(t, &logged, "error handler", "boom")
		}
	})
}

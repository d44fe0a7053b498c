//go:build patched

// These tests link only in a patched build, which those of cmd/greenhub give them.
package all_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/monkey/all"
	"github.com/greenhub/greenhub/poller"
)

func configure(t *testing.T, opts ...hub.Option) {
	t.Helper()
	if err := all.Configure(opts...); err != nil {
		t.Fatal(err)
	}
}

func TestStallHookOutlivesAChangeOfThreshold(t *testing.T) {
	stalls := make(chan hub.Stall, 1)
	configure(t, hub.WithStallThreshold(0), hub.WithStallHook(func(s hub.Stall) { stalls <- s }))
	configure(t, hub.WithStallThreshold(10*time.Millisecond))
	defer configure(t, hub.WithStallThreshold(0), hub.WithStallHook(nil))

	greenlet.Current().SetName("spinner")
	for deadline := time.Now().Add(30 * time.Second); len(stalls) == 0; {
		if time.Now().After(deadline) {
			t.Fatal("no stall was reported")
		}
	}
	if stall := <-stalls; stall.Name != "spinner" {
		t.Errorf("the report is %v", stall)
	}
}

func TestMicrotaskBudgetAndHook(t *testing.T) {
	left := make(chan int, 1)
	configure(t, hub.WithMicrotaskBudget(3), hub.WithMicrotaskHook(func(pending int) { left <- pending }))
	defer configure(t, hub.WithMicrotaskBudget(1024), hub.WithMicrotaskHook(nil))
	for range 5 {
		hub.Microtask(func() {})
	}
	if pending := <-left; pending != 2 {
		t.Errorf("%d microtasks were left, want 2", pending)
	}
}

func TestOffloadLimitAppliesToThoseWhoWait(t *testing.T) {
	configure(t, hub.WithOffloadLimit(1))
	finish := make(chan struct{})
	var calls greenlet.Group
	for range 5 {
		calls.Spawn(func() error {
			_, err := hub.Offload(func(context.Context) (struct{}, error) { return <-finish, nil })
			return err
		})
	}
	wantRunning := func(want int) {
		t.Helper()
		if err := greenlet.Yield(); err != nil {
			t.Fatal(err)
		}
		if got := hub.Current().Stats().Offloads; got != want {
			t.Errorf("%d calls run, want %d", got, want)
		}
	}
	wantRunning(1)
	configure(t, hub.WithOffloadLimit(3))
	wantRunning(3)

	configure(t, hub.WithOffloadLimit(1))
	finish <- struct{}{}
	for calls.Len() == 5 {
		time.Sleep(time.Millisecond)
	}
	wantRunning(2)
	close(finish)
	if err := calls.Join(); err != nil {
		t.Error(err)
	}
}

func TestARefusalChangesNothing(t *testing.T) {
	reported := make(chan string)
	configure(t, hub.WithErrorHandler(func(error) { reported <- "the first handler" }))
	for want, option := range map[string]hub.Option{
		"WithPoller":         hub.WithPoller(poller.None),
		"WithClock":          hub.WithClock(hubtest.NewClock()),
		"WithGrace":          hub.WithGrace(5 * time.Second),
		"WithStrictDeadlock": hub.WithStrictDeadlock(),
		"WithOffloadLimit":   hub.WithOffloadLimit(0),
		"nil Option":         nil,
	} {
		err := all.Configure(hub.WithErrorHandler(func(error) { reported <- want }), option)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
	configure(t)
	greenlet.Spawn(func() error { panic("on purpose") })
	if got := <-reported; got != "the first handler" {
		t.Errorf("the handler given with %s was kept", got)
	}
}

func TestConfigureOutsideTheHub(t *testing.T) {
	result := make(chan error)
	monkey.Go(func() { result <- all.Configure() })
	if err := <-result; err == nil || !strings.Contains(err.Error(), "call it from main") {
		t.Errorf("got %v, want the cure", err)
	}
}

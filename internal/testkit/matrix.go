// Package testkit runs a test once for every baton and poller back end, and
// holds the other support that the tests of several packages share.
package testkit

import (
	"fmt"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/engine"
	"github.com/greenhub/greenhub/internal/transport/reactor"
	"github.com/greenhub/greenhub/poller"
)

// hangLimit is how long one subtest may take before it counts as hung.
const hangLimit = time.Minute

// Each runs body as a subtest named baton-backend for every combination. Body
// passes opts to the hubs it starts; plain goroutines get the same back end.
// That choice is process-wide, so body must not call t.Parallel.
//
// A subtest that hangs for a minute ends the process with every goroutine's stack.
func Each(t *testing.T, body func(t *testing.T, opts ...hub.Option)) {
	t.Helper()
	for _, baton := range []hub.Baton{hub.ChannelBaton, hub.CoroutineBaton} {
		for _, backend := range append(poller.Backends(), poller.None) {
			t.Run(fmt.Sprintf("%v-%v", baton, backend), func(t *testing.T) {
				watch(t, hangLimit)
				t.Cleanup(reactor.SetSharedBackend(backend))
				body(t, hub.WithBaton(baton), hub.WithPoller(backend))
			})
		}
	}
}

// Run is [Each] with body as the main greenlet of a hub on the real clock.
// Deadlock is not strict, so plain goroutines may wake the hub without a Hold.
func Run(t *testing.T, body func(t *testing.T), opts ...hub.Option) {
	t.Helper()
	lenient := engine.Option[hub.Option](func(c *engine.Config) { c.Core.StrictDeadlock = false })
	Each(t, func(t *testing.T, combination ...hub.Option) {
		hubtest.Run(t, func() { body(t) }, slices.Concat(combination, []hub.Option{lenient}, opts)...)
	})
}

// RunVirtual is [Each] with body as the main greenlet of a hub on a fresh fake
// clock. A deadlock fails the test at once.
func RunVirtual(t *testing.T, body func(t *testing.T, clock *hubtest.Clock), opts ...hub.Option) {
	t.Helper()
	Each(t, func(t *testing.T, combination ...hub.Option) {
		clock := hubtest.NewClock()
		hubtest.Run(t, func() { body(t, clock) }, slices.Concat(combination, []hub.Option{hub.WithClock(clock)}, opts)...)
	})
}

// HasPoller reports whether the running subtest's sockets are on one of our pollers.
func HasPoller() bool {
	return len(poller.Backends()) > 0 && reactor.SharedBackend() != poller.None
}

// NeedPoller skips a subtest whose sockets are on package net, which lacks what.
func NeedPoller(t *testing.T, what string) {
	t.Helper()
	if !HasPoller() {
		t.Skipf("sockets without a poller have no %s", what)
	}
}

// watch ends the process unless t finishes within limit. It panics because
// t.Fatal cannot stop a goroutine that is stuck.
func watch(t *testing.T, limit time.Duration) {
	watchdog := time.AfterFunc(limit, func() {
		debug.SetTraceback("all")
		panic(fmt.Sprintf("testkit: %s is still running after %v", t.Name(), limit))
	})
	t.Cleanup(func() { watchdog.Stop() })
}

// Package testkit runs a test on each baton and poller back end, and
// holds the other support that the tests of several packages share.
package testkit

import (
	"fmt"
	"regexp"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/engine"
	"github.com/greenhub/greenhub/internal/sched/world"
	"github.com/greenhub/greenhub/poller"
)

// hangLimit is how long one subtest may take before it counts as hung.
const hangLimit = time.Minute

// A combination is the baton and the back end of one subtest's hubs.
type combination struct {
	baton   hub.Baton
	backend poller.Backend
}

// noDescriptors is set before any test starts.
var noDescriptors bool

// MainWithoutDescriptors is the TestMain of a package whose tests wait on no socket
// or pipe, and so can tell only a hub with a poller from one without. It checks
// for leaked goroutines.
func MainWithoutDescriptors(m *testing.M) {
	noDescriptors = true
	goleak.VerifyTestMain(m)
}

// combinations has each baton and each back end at least once. The two meet only
// in the hub's loop, so every pairing is run only if all is set.
func combinations(backends []poller.Backend, all bool) []combination {
	batons := []hub.Baton{hub.ChannelBaton, hub.CoroutineBaton}
	var list []combination
	if all {
		for _, baton := range batons {
			for _, backend := range backends {
				list = append(list, combination{baton, backend})
			}
		}
		return list
	}
	for i := range max(len(batons), len(backends)) {
		list = append(list, combination{batons[i%len(batons)], backends[i%len(backends)]})
	}
	return list
}

// Each runs body as subtests named baton-backend, which cover each baton and each
// back end, and with the slow tests every pairing of them. Body passes opts to the
// hubs it starts; plain goroutines always have the default back end.
//
// The subtests run in turn, since they share what body captures. The test itself
// may be parallel. A subtest that hangs for a minute ends the process with every
// goroutine's stack.
func Each(t *testing.T, body func(t *testing.T, opts ...hub.Option)) {
	t.Helper()
	backends := poller.Backends()
	if noDescriptors {
		backends = backends[:min(1, len(backends))]
	}
	for _, c := range combinations(append(backends, poller.None), SlowWanted() && !noDescriptors) {
		t.Run(fmt.Sprintf("%v-%v", c.baton, c.backend), func(t *testing.T) {
			watch(t, hangLimit)
			body(t, hub.WithBaton(c.baton), hub.WithPoller(c.backend))
		})
	}
}

// Run is [Each] with body as the main greenlet of a hub on the real clock.
// Deadlock is not strict, so plain goroutines may wake the hub without a Hold.
func Run(t *testing.T, body func(t *testing.T), opts ...hub.Option) {
	t.Helper()
	lenient := engine.Option[hub.Option](func(c *engine.Config) { c.Core.StrictDeadlock = false })
	Each(t, func(t *testing.T, chosen ...hub.Option) {
		hubtest.Run(t, func() { body(t) }, slices.Concat(chosen, []hub.Option{lenient}, opts)...)
	})
}

// RunVirtual is [Each] with body as the main greenlet of a hub on a fresh fake
// clock. A deadlock fails the test at once.
func RunVirtual(t *testing.T, body func(t *testing.T, clock *hubtest.Clock), opts ...hub.Option) {
	t.Helper()
	Each(t, func(t *testing.T, chosen ...hub.Option) {
		clock := hubtest.NewClock()
		hubtest.Run(t, func() { body(t, clock) }, slices.Concat(chosen, []hub.Option{hub.WithClock(clock)}, opts)...)
	})
}

// Plain runs body once, on a plain goroutine, under the time limit of [Each].
func Plain(t *testing.T, body func(t *testing.T)) {
	t.Helper()
	t.Run("goroutine", func(t *testing.T) {
		watch(t, hangLimit)
		body(t)
	})
}

// HasPoller reports whether sockets that the caller opens are on one of our pollers.
func HasPoller() bool {
	return len(poller.Backends()) > 0 && world.Backend(core.Current()) != poller.None
}

// On reports whether t is, or is below, a subtest of [Each] for backend.
func On(t *testing.T, backend poller.Backend) bool {
	return regexp.MustCompile(fmt.Sprintf(`/(%v|%v)-%v(#\d+)?(/|$)`, hub.ChannelBaton, hub.CoroutineBaton, backend)).MatchString(t.Name())
}

// NeedPoller skips a subtest whose hubs' sockets are on package net, which lacks what.
func NeedPoller(t *testing.T, what string) {
	t.Helper()
	if !HasPoller() || On(t, poller.None) {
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

package hub_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

// shutDown lets start's greenlets settle, and returns the virtual time that their shutdown takes.
func shutDown(t *testing.T, start func(), opts []hub.Option) time.Duration {
	clock := hubtest.NewClock()
	hubtest.Run(t, func() {
		start()
		wantErr(t, timeshim.Sleep(time.Second), nil)
	}, with(opts, hub.WithClock(clock))...)
	return clock.Elapsed() - time.Second
}

// inScope waits for members in a wait of the library's, as a server does for its handlers.
func inScope(members ...func() error) error {
	return greenlet.Scope(func(group *greenlet.Group) error {
		for _, member := range members {
			group.Spawn(member)
		}
		return parkUntilCancelled()
	})
}

func TestShutdownKillsTheHolderOfALockThatTheKilledWaitFor(t *testing.T) {
	// Each starts the holder, and is called by a member of a scope.
	for name, start := range map[string]func(hold func() error){
		"child": func(hold func() error) { greenlet.Spawn(hold) },
		"grandchild": func(hold func() error) {
			greenlet.Spawn(func() error { return greenlet.Spawn(hold).Wait() })
		},
		"orphan": func(hold func() error) {
			greenlet.Spawn(func() error { greenlet.Spawn(hold); return nil })
		},
		"timer": func(hold func() error) { timeshim.AfterFunc(0, func() { _ = hold() }) },
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
				var mu syncshim.Mutex
				saved := 0
				hold := func() error {
					mu.Lock()
					defer mu.Unlock()
					defer saveFor(time.Second, &saved)
					return timeshim.Sleep(time.Hour)
				}
				wait := func() error {
					start(hold)
					_ = timeshim.Sleep(time.Millisecond)
					mu.Lock()
					defer mu.Unlock()
					return nil
				}
				took := shutDown(t, func() { greenlet.Spawn(func() error { return inScope(wait) }) }, opts)
				wantEqual(t, "the shutdown took", took, time.Second)
				wantEqual(t, "clean-ups that finished", saved, 1)
			})
		})
	}
}

func TestShutdownKillsAHolderWhoseParentWaitsForTheBlocked(t *testing.T) {
	locks := map[string]func() sync.Locker{"shim": func() sync.Locker { return new(syncshim.Mutex) }}
	if monkey.Patched() {
		locks["native"] = func() sync.Locker { return new(sync.Mutex) }
	}
	for name, newLock := range locks {
		t.Run(name, func(t *testing.T) {
			testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
				mu := newLock()
				locked := func(wait time.Duration) func() error {
					return func() error {
						mu.Lock()
						defer mu.Unlock()
						return timeshim.Sleep(wait)
					}
				}
				took := shutDown(t, func() {
					greenlet.Spawn(func() error {
						greenlet.Spawn(locked(time.Hour))
						return inScope(locked(0))
					})
				}, opts)
				wantEqual(t, "the shutdown took", took, 0)
			})
		})
	}
}

func TestShutdownKillsAHolderThatKeepsTheHubBusy(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		var mu syncshim.Mutex
		var waiting syncshim.Event
		greenlet.Spawn(func() error {
			greenlet.Spawn(func() (err error) {
				mu.Lock()
				defer mu.Unlock()
				for err == nil {
					err = greenlet.Yield()
				}
				return err
			})
			_ = greenlet.Yield()
			waiting.Set()
			mu.Lock()
			defer mu.Unlock()
			return nil
		})
		wantErr(t, waiting.Wait(), nil)
	})
}

func TestShieldFindsItsHelperAliveAfterOtherWaits(t *testing.T) {
	var mu syncshim.Mutex
	lock := func() error {
		_ = parkUntilCancelled()
		mu.Lock()
		defer mu.Unlock()
		return nil
	}
	cleanUpUnderLock := func() error {
		mu.Lock()
		defer mu.Unlock()
		_ = parkUntilCancelled()
		return greenlet.Shield(func() error { return timeshim.Sleep(time.Second) })
	}
	holdUntilKilled := func() error {
		mu.Lock()
		defer mu.Unlock()
		return timeshim.Sleep(time.Hour)
	}
	for name, c := range map[string]struct{ sibling, wait func() error }{
		"for members that clean up":     {parkUntilCancelled, func() error { return inScope(cleanUpUnderLock, lock) }},
		"for a lock that a sibling has": {cleanUpUnderLock, lock},
		"for a member that is stuck": {parkUntilCancelled, func() error {
			return inScope(func() error { greenlet.Spawn(holdUntilKilled); return lock() })
		}},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
				helped := false
				shutDown(t, func() {
					greenlet.Spawn(c.sibling)
					greenlet.Spawn(func() error {
						var flush syncshim.Event
						helper := greenlet.Spawn(flush.Wait)
						_ = c.wait()
						flush.Set()
						helped = greenlet.Shield(helper.Join) == nil
						return nil
					})
				}, opts)
				wantEqual(t, "the helper was alive", helped, true)
			})
		})
	}
}

// BenchmarkShutdown ends b.N greenlets that need one lock to clean up, and each have a child.
func BenchmarkShutdown(b *testing.B) {
	var mu syncshim.Mutex
	err := hub.Run(func() error {
		for range b.N {
			greenlet.Spawn(func() error {
				greenlet.Spawn(parkUntilCancelled)
				err := parkUntilCancelled()
				mu.Lock()
				defer mu.Unlock()
				_ = greenlet.Shield(greenlet.Yield)
				return err
			})
		}
		defer b.ResetTimer()
		return greenlet.WaitIdle()
	}, hub.WithGrace(time.Minute))
	if err != nil {
		b.Fatal(err)
	}
}

// BenchmarkShutdownOfAChain ends b.N generations, the youngest first.
func BenchmarkShutdownOfAChain(b *testing.B) {
	var started, mainEnded syncshim.Event
	var descend func(left int) error
	descend = func(left int) error {
		if left == 0 {
			started.Set()
			return greenlet.Shield(mainEnded.Wait)
		}
		child := greenlet.Spawn(func() error { return descend(left - 1) })
		return greenlet.Shield(child.Join)
	}
	err := hub.Run(func() error {
		greenlet.Spawn(func() error { return descend(b.N) })
		defer b.ResetTimer()
		defer mainEnded.Set()
		return started.Wait()
	}, hub.WithGrace(time.Minute))
	if err != nil {
		b.Fatal(err)
	}
}

// The clean-ups end one in each pass, behind the parents that wait for them.
func BenchmarkShutdownOfScopes(b *testing.B) {
	for _, scopes := range []int{1000, 10_000} {
		b.Run(fmt.Sprint("scopes=", scopes), func(b *testing.B) {
			saved := 0
			main := func() error {
				for i := range scopes {
					greenlet.Spawn(func() error {
						return inScope(func() error {
							defer saveFor(time.Duration(i)*time.Millisecond, &saved)
							return parkUntilCancelled()
						})
					})
				}
				return greenlet.WaitIdle()
			}
			for b.Loop() {
				if err := hub.Run(main, hub.WithClock(hubtest.NewClock())); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

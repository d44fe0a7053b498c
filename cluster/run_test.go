package cluster_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenhub/greenhub/cluster"
	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

func TestEachCoreGetsAHubAndItsState(t *testing.T) {
	c := cluster.New(cluster.Config{}, func(i int) int { return 10 * i })
	seen := make([]*hub.Hub, runtime.GOMAXPROCS(0))
	wantErr(t, c.Run(t.Context(), func(n *cluster.Node[int]) error {
		seen[n.Index()] = hub.Current()
		if n.State != 10*n.Index() || n.Cluster() != c {
			t.Errorf("hub %d has state %d", n.Index(), n.State)
		}
		return nil
	}), nil)
	distinct := map[*hub.Hub]bool{nil: true}
	for _, h := range seen {
		distinct[h] = true
	}
	if len(distinct) != len(seen)+1 {
		t.Errorf("hubs: %v", seen)
	}
}

func TestEveryWayToStopEndsEveryHub(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		for _, way := range []string{"failure", "panic", "context", "Stop"} {
			ctx, cancel := context.WithCancel(t.Context())
			c := cluster.New[[]int](cluster.Config{Hubs: hubs, HubOptions: append(opts, hub.WithErrorHandler(func(error) {}))}, nil)
			var arrived, killed atomic.Int32
			err := c.Run(ctx, func(*node) error {
				if arrived.Add(1) == hubs {
					switch way {
					case "failure":
						return errBoom
					case "panic":
						panic(errBoom)
					case "context":
						cancel()
					default:
						c.Stop()
					}
					return nil
				}
				err := parkUntilCancelled()
				if errors.Is(err, hub.ErrKilled) && errors.Is(err, cluster.ErrStopped) {
					killed.Add(1)
				}
				return err
			})
			cancel()
			var want error
			if way == "failure" || way == "panic" {
				want = errBoom
			}
			if !errors.Is(err, want) || errors.Is(err, hub.ErrKilled) || killed.Load() != hubs-1 {
				t.Errorf("%s: Run = %v, with %d mains killed", way, err, killed.Load())
			}
		}
	})
}

func TestRunInAGreenletParksAndHeedsATimeout(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		c := newCluster(t, cluster.Config{}, nil)
		wantErr(t, greenlet.Timeout(5*time.Millisecond, func() error {
			return c.Run(t.Context(), (*node).WaitStop)
		}), hub.ErrTimeout)
	})
}

func TestStopBeforeRun(t *testing.T) {
	c := newCluster(t, cluster.Config{}, nil)
	c.Stop()
	wantErr(t, c.Run(t.Context(), (*node).WaitStop), nil)
}

func TestStalledHubCannotHangRun(t *testing.T) {
	c := newCluster(t, cluster.Config{Grace: time.Millisecond}, []hub.Option{hub.WithGrace(200 * time.Millisecond)})
	release := make(chan struct{})
	defer close(release)
	wantErr(t, c.Run(t.Context(), func(n *node) error {
		if n.Index() == 1 {
			c.Stop()
			native.Hide() // or a patched build would switch
			defer native.Reveal()
			<-release
		}
		return nil
	}), hub.ErrShutdownTimeout)
}

func TestRunWaitsForEachGraceOfAHubsShutdown(t *testing.T) {
	t.Parallel()                                          // it waits in real time
	const grace, generations = 500 * time.Millisecond, 14 // which together outlast a grace and a second
	var saved atomic.Int64
	var worker func(generation int) error
	worker = func(generation int) error {
		if generation < generations {
			greenlet.Spawn(func() error { return worker(generation + 1) })
		}
		_ = parkUntilCancelled()
		defer saved.Add(1)
		return greenlet.Shield(func() error { return timeshim.Sleep(grace / 4) })
	}
	c := newCluster(t, cluster.Config{}, []hub.Option{hub.WithGrace(grace)})
	wantErr(t, c.Run(t.Context(), func(*node) error {
		greenlet.Spawn(func() error { return worker(1) })
		return greenlet.WaitIdle()
	}), nil)
	if saved.Load() != hubs*generations {
		t.Errorf("%d clean-ups finished, want %d", saved.Load(), hubs*generations)
	}
}

func TestMisuseNamesItsCause(t *testing.T) {
	says := func(err error, phrase string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want a mention of %q", err, phrase)
		}
	}
	c := newCluster(t, cluster.Config{}, []hub.Option{nil})
	says(c.Run(t.Context(), nil), "not nil")
	says(c.Send(hubs, func(*node) {}), "no hub 3")
	says(c.Broadcast(nil), "not nil")
	wantErr(t, c.Send(0, func(*node) { t.Error("ran without a hub") }), nil)
	err := c.Run(t.Context(), (*node).WaitStop)
	says(err, "nil Option")
	says(err, "1 messages were not delivered")
	says(c.Run(t.Context(), (*node).WaitStop), "twice")
	says(new(cluster.Cluster[[]int]).Run(t.Context(), (*node).WaitStop), "cluster.New")
	says(hub.Run(func() error { cluster.New[int](cluster.Config{Hubs: -1}, nil); return nil }), "Hubs is -1")
	says(hub.Run(func() error { cluster.New[int](cluster.Config{Hubs: 1<<16 + 1}, nil); return nil }), "use 1 to 65536")
}

package cluster_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenhub/greenhub/cluster"
	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
)

func TestMessagesKeepTheirOrder(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		c := newCluster(t, cluster.Config{}, opts)
		want := []int{-1}
		wantErr(t, c.Broadcast(func(n *node) { n.State = append(n.State, -1) }), nil)
		wantErr(t, c.Run(t.Context(), func(n *node) error {
			if n.Index() != 0 {
				return nil // its hub must go on serving
			}
			for i := range 100 {
				want = append(want, i)
				add := func(n *node) { n.State = append(n.State, i) }
				if i%2 == 0 {
					wantErr(t, c.Broadcast(add), nil)
					continue
				}
				for to := range hubs {
					wantErr(t, c.Send(to, add), nil)
				}
			}
			states, err := cluster.CallAll(c, func(n *node) ([]int, error) { return n.State, nil })
			for to := range hubs {
				if !slices.Equal(states[to], want) {
					t.Errorf("hub %d got %v", to, states[to])
				}
			}
			return err
		}), nil)
	})
}

func TestEveryAcceptedMessageRunsDespiteAStop(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		c := newCluster(t, cluster.Config{}, opts)
		var accepted, ran atomic.Int64
		var relay func(*node)
		relay = func(n *node) {
			if ran.Add(1) == 500 {
				c.Stop()
			}
			if err := c.Send((n.Index()+1)%hubs, relay); err == nil {
				accepted.Add(1)
			} else {
				wantErr(t, err, cluster.ErrStopped)
			}
		}
		for range 10 {
			wantErr(t, c.Broadcast(relay), nil)
			accepted.Add(hubs)
		}
		wantErr(t, c.Run(t.Context(), (*node).WaitStop), nil)
		if accepted.Load() != ran.Load() {
			t.Errorf("%d accepted, but %d ran", accepted.Load(), ran.Load())
		}
		wantErr(t, c.Broadcast(relay), cluster.ErrStopped)
		_, err := cluster.Call(c, 0, index)
		wantErr(t, err, cluster.ErrStopped)
	})
}

func TestHubsCallEachOtherAtOnce(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		c := newCluster(t, cluster.Config{}, opts)
		wantErr(t, c.Run(t.Context(), func(n *node) error {
			for to := range hubs {
				got, err := cluster.Call(c, to, func(peer *node) (int, error) {
					home, err := cluster.Call(c, n.Index(), index)
					return 10*peer.Index() + home, err
				})
				if err != nil || got != 10*to+n.Index() {
					t.Errorf("from %d to %d: %d, %v", n.Index(), to, got, err)
				}
			}
			return nil
		}), nil)
	})
}

func TestCallsFailWithTheirFunctionOrCaller(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		c := newCluster(t, cluster.Config{}, opts)
		start(t, c, (*node).WaitStop)
		got, err := cluster.CallAll(c, func(n *node) (int, error) {
			if n.Index() == 1 {
				return 0, errBoom
			}
			return 7, nil
		})
		wantErr(t, err, errBoom)
		if !slices.Equal(got, []int{7, 0, 7}) {
			t.Errorf("results: %v", got)
		}

		var running atomic.Int32
		stuck := func(*node) (int, error) {
			running.Add(1)
			defer running.Add(-1)
			return 0, parkUntilCancelled()
		}
		for _, call := range []func() error{
			func() error { _, err := cluster.Call(c, 1, stuck); return err },
			func() error { _, err := cluster.CallAll(c, stuck); return err },
		} {
			wantErr(t, greenlet.Timeout(5*time.Millisecond, call), hub.ErrTimeout)
			if running.Load() != 0 {
				t.Error("a function outlived its call")
			}
		}

		refused := make(chan error)
		wantErr(t, c.Send(0, func(*node) { _, err := cluster.CallAll(c, index); refused <- err }), nil)
		wantErr(t, <-refused, hub.ErrCannotBlock)
	})
}

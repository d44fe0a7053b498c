package cluster_test

import (
	"errors"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/greenhub/greenhub/cluster"
	"github.com/greenhub/greenhub/hub"
)

const hubs = 3

var errBoom = errors.New("boom")

type node = cluster.Node[[]int]

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// newCluster fails the test on a deadlock, or on anything else that reaches an error handler.
func newCluster(t *testing.T, config cluster.Config, opts []hub.Option) *cluster.Cluster[[]int] {
	config.Hubs = hubs
	config.HubOptions = slices.Concat(opts, config.HubOptions, []hub.Option{
		hub.WithStrictDeadlock(),
		hub.WithErrorHandler(func(err error) { t.Errorf("error handler: %v", err) }),
	})
	return cluster.New[[]int](config, nil)
}

// start runs c in the background. wait returns Run's error.
func start(t *testing.T, c *cluster.Cluster[[]int], main func(*node) error) (wait func() error) {
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = c.Run(t.Context(), main)
	}()
	wait = func() error { <-done; return err }
	t.Cleanup(func() { _ = wait() })
	return wait
}

func wantErr(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func parkUntilCancelled() error { return hub.NewWaiter().Park("the test's wait", nil) }

func index(n *node) (int, error) { return n.Index(), nil }

package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/syncshim"
)

const (
	defaultGrace = 5 * time.Second
	// mostHubs is far more than any machine has cores, so that New refuses only a
	// mistake, and does so before that uses up the memory.
	mostHubs = 1 << 16
)

// ErrStopped refuses a message to a cluster that has ended. It is also the cause of the kill that
// main gets when its cluster stops.
var ErrStopped = errors.New("cluster: stopped")

// Config describes a cluster. The zero value is ready.
type Config struct {
	// Hubs is how many hubs run, up to 65,536; 0 means [runtime.GOMAXPROCS].
	Hubs int

	// Grace is how long [Node.Serve] lets handlers finish after a stop; 0 means 5 seconds.
	Grace time.Duration

	// HubOptions apply to every hub, so a hook or error handler among them is called in parallel.
	HubOptions []hub.Option
}

// A Cluster is a set of hubs that start and stop together, each with state of type S. Make one with
// [New]. Any greenlet or goroutine may call its methods.
type Cluster[S any] struct {
	nodes   []*Node[S]
	grace   time.Duration
	options []hub.Option

	used     atomic.Bool    // Run has been called.
	stopping syncshim.Event // A stop has been asked for.
	settled  syncshim.Event // The phase is no longer starting.

	mu    native.Mutex
	phase atomic.Int32 // It changes under mu, and only upwards.
	early []message[S] // The messages that were sent while starting. mu guards them.
}

// The phases of a cluster, as its messages see them.
const (
	starting int32 = iota // Messages are kept.
	running               // Every node has its hub, and messages are delivered.
	ended                 // Messages are refused.
)

// New returns a cluster that is ready to run. It calls newState for each hub in turn, on the caller;
// a nil newState leaves each state zero. It panics if a number in config is out of range.
func New[S any](config Config, newState func(index int) S) *Cluster[S] {
	if config.Hubs < 0 || config.Hubs > mostHubs {
		panic(fmt.Sprintf("cluster: Hubs is %d; use 1 to %d, or 0 for one on each core", config.Hubs, mostHubs))
	}
	if config.Grace < 0 {
		panic(fmt.Sprintf("cluster: Grace is %v; use a positive time, or 0 for the default", config.Grace))
	}
	c := &Cluster[S]{grace: cmp.Or(config.Grace, defaultGrace), options: slices.Clone(config.HubOptions)}
	for i := range cmp.Or(config.Hubs, runtime.GOMAXPROCS(0)) {
		n := &Node[S]{index: i, cluster: c}
		if newState != nil {
			n.State = newState(i)
		}
		c.nodes = append(c.nodes, n)
	}
	return c
}

// Size returns the number of hubs. Their indexes run from 0 to Size()-1.
func (c *Cluster[S]) Size() int { return len(c.nodes) }

// Stop begins the shutdown that [Cluster.Run] describes, and neither waits nor switches. It may be
// called before Run, and more than once.
func (c *Cluster[S]) Stop() { c.stopping.Set() }

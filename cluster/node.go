package cluster

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

var errZeroNode = errors.New("cluster: the Node is nil or zero; use the one that main was given")

// A Node is one hub's place in a [Cluster].
type Node[S any] struct {
	// State belongs to the node's hub: while the cluster runs, nothing else may touch it.
	State S

	index   int
	cluster *Cluster[S]
	hub     *hub.Hub // set before the cluster's phase is running
}

// Index returns the node's number, counted from 0.
func (n *Node[S]) Index() int { return n.index }

// Cluster returns the cluster that n is part of.
func (n *Node[S]) Cluster() *Cluster[S] { return n.cluster }

// WaitStop parks until the cluster stops, for a main that has only messages to serve. It fails if
// the caller is killed or timed out for another reason first.
func (n *Node[S]) WaitStop() error {
	if n == nil || n.cluster == nil {
		return errZeroNode
	}
	stopping := &n.cluster.stopping
	err := stopping.Wait()
	if err != nil && !stopping.IsSet() { // The stop's kill can arrive before its wake.
		return err
	}
	return nil
}

// Server is what [Node.Serve] needs of a server. Stream and HTTP of package netshim/server have it.
type Server interface {
	// Serve serves the listener's connections until Shutdown.
	Serve(l net.Listener) error
	// Shutdown ends Serve, even one that has yet to begin, and gives handlers grace to finish.
	Shutdown(grace time.Duration) error
}

// Serve runs srv on this hub's share of port until the cluster stops. Then it shuts srv down with
// the cluster's Grace, and returns nil unless clients had to be cut off. If the caller is killed or
// timed out for another reason, Serve drains in the same way and returns that. If srv ends by
// itself, Serve returns its error.
//
// Call it in main, or in a greenlet that main waits for, as those of a [greenlet.Scope].
func (n *Node[S]) Serve(port *Port, srv Server) error {
	if n == nil || n.cluster == nil {
		return errZeroNode
	}
	if port == nil || srv == nil {
		return errors.New("cluster: Serve needs a port and a server, not nil; see cluster.Listen and server.Stream")
	}
	if !core.Current().IsGreenlet() || hub.Current() != n.hub {
		return fmt.Errorf("cluster: Serve called outside the greenlets of hub %d; call it in main, on the Node that main was given", n.index)
	}
	stopping := &n.cluster.stopping
	l, err := port.Listener()
	if err != nil {
		if stopping.IsSet() && errors.Is(err, net.ErrClosed) {
			return nil // The other hubs have already let the port go.
		}
		return err
	}
	defer l.Close()

	// The server gets a greenlet of its own, since a server whose caller is killed kills its handlers.
	serving := core.CurrentHub().NewChild(func() error { return srv.Serve(l) })
	serving.Record().Claim()
	serving.Start()
	interrupted := core.WithCancel(func(cancel func(error)) error {
		stopWatching := stopping.OnReady(func() { cancel(fault.KillError(ErrStopped)) })
		defer stopWatching()
		return wait.For(serving, "cluster.Serve")
	})
	if interrupted == nil {
		return wait.TakeErr(serving)
	}
	if stopping.IsSet() {
		interrupted = nil
	}
	return greenlet.Shield(func() error {
		_ = greenlet.Yield() // Serve must have begun, since a server may drop the backlog of a later one.
		overrun := srv.Shutdown(n.cluster.grace)
		_ = wait.For(serving, "cluster.Serve, for its server to end") // A shielded wait cannot fail.
		return errors.Join(interrupted, overrun, wait.TakeErr(serving))
	})
}

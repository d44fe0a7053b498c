package cluster

import (
	"errors"
	"fmt"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// A message is a message that waits for the hubs to start.
type message[S any] struct {
	to *Node[S]
	fn func(*Node[S])
}

func (m message[S]) post() error {
	if m.to.hub.Post(func() { m.fn(m.to) }) != nil {
		return ErrStopped
	}
	return nil
}

// Send runs fn on the hub with index to, and neither waits nor switches. fn is a callback: it cannot
// block, though it can spawn, and its panic goes to that hub's error handler. What fn captures
// crosses to another thread, so the sender must not change it afterwards.
//
// One sender's messages to one hub run in order. Either Send fails, with [ErrStopped] if the cluster
// has ended, or fn runs, or Run fails. A message sent before Run is kept until then. The queue has no
// bound: a sender that can outrun the receiver should use [Call].
func (c *Cluster[S]) Send(to int, fn func(*Node[S])) error {
	if err := c.check(to, fn != nil); err != nil {
		return err
	}
	if c.phase.Load() == running {
		return message[S]{c.nodes[to], fn}.post() // No lock is taken, so hubs that talk in pairs share none.
	}
	return c.sendTo(c.nodes[to:to+1], fn)
}

// Broadcast is [Cluster.Send] to every hub, the sender's included. The calls of fn run in parallel.
// A stop lets it reach all hubs or none.
func (c *Cluster[S]) Broadcast(fn func(*Node[S])) error {
	if err := c.check(0, fn != nil); err != nil {
		return err
	}
	return c.sendTo(c.nodes, fn)
}

func (c *Cluster[S]) sendTo(nodes []*Node[S], fn func(*Node[S])) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, n := range nodes {
		m := message[S]{n, fn}
		switch c.phase.Load() {
		case starting:
			c.early = append(c.early, m)
		case running:
			err = errors.Join(err, m.post())
		default:
			return ErrStopped
		}
	}
	return err
}

// Call runs fn as a greenlet of the hub with index to, parks until it ends, and returns what it
// returned, or its panic as a *hub.PanicError. fn may block, and may call back to the caller's hub.
// It starts after the caller's earlier messages to that hub have run.
//
// If the caller is killed or timed out, so is fn, and Call still waits for it. Before Run, Call
// waits for the hubs to start. Once the cluster has ended it fails with [ErrStopped], and a call
// still under way then is killed.
func Call[S, R any](c *Cluster[S], to int, fn func(*Node[S]) (R, error)) (result R, err error) {
	if err := c.check(to, fn != nil); err != nil {
		return result, err
	}
	if err := c.awaitHubs(); err != nil {
		return result, err
	}
	n := c.nodes[to]
	started := false
	err = n.hub.Do(func() (err error) {
		started = true
		result, err = fn(n)
		return err
	})
	if !started && errors.Is(err, fault.ErrClosed) {
		err = ErrStopped
	}
	return result, err
}

// CallAll is [Call] on every hub at once. It waits for all, and returns their results by index and
// their errors joined. A cancelled caller kills the calls, with its cancellation as the cause.
func CallAll[S, R any](c *Cluster[S], fn func(*Node[S]) (R, error)) ([]R, error) {
	if err := c.check(0, fn != nil); err != nil {
		return nil, err
	}
	if err := c.awaitHubs(); err != nil {
		return nil, err
	}
	results := make([]R, c.Size())
	calls := make([]*core.Task, c.Size())
	for i, n := range c.nodes {
		calls[i] = startCall(n, fn, &results[i])
	}
	return results, finishCalls(calls)
}

// startCall returns nil if the hub has ended.
func startCall[S, R any](n *Node[S], fn func(*Node[S]) (R, error), result *R) *core.Task {
	t := (*core.Hub)(n.hub).NewTask(func() (err error) {
		*result, err = fn(n)
		return err
	})
	t.InheritContextValues(core.Current())
	t.Record().Claim()
	if !t.Start() {
		return nil
	}
	return t
}

// finishCalls waits for every call to end. If the caller is cancelled it kills them first.
func finishCalls(calls []*core.Task) error {
	var failures []error
	for i, t := range calls {
		if t == nil {
			failures = append(failures, ErrStopped)
			continue
		}
		if cause := wait.For(t, "cluster.CallAll"); cause != nil {
			for _, rest := range calls[i:] {
				if rest != nil {
					rest.Kill(cause)
				}
			}
			_ = core.Shield(func() error { return wait.For(t, "cluster.CallAll") }) // A shielded wait cannot fail.
		}
		if err := wait.TakeErr(t); err != nil {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

func (c *Cluster[S]) check(to int, hasFunc bool) error {
	switch {
	case c == nil || c.Size() == 0:
		return errors.New("cluster: the Cluster is nil or zero; make one with cluster.New")
	case !hasFunc:
		return errors.New("cluster: a message needs a function, not nil")
	case to < 0 || to >= c.Size():
		return fmt.Errorf("cluster: no hub %d; use an index from 0 to below Size, which is %d", to, c.Size())
	}
	return nil
}

// awaitHubs returns nil if the cluster is running and the caller is able to wait for it.
func (c *Cluster[S]) awaitHubs() error {
	if core.Current().InCallback() {
		return fault.ErrCannotBlock
	}
	if c.phase.Load() == starting {
		release := hold()
		defer release()
		if err := c.settled.Wait(); err != nil {
			return err
		}
	}
	if c.phase.Load() == ended {
		return ErrStopped
	}
	return core.Current().Checkpoint()
}

// open delivers the early messages, ahead of any later one.
func (c *Cluster[S]) open() {
	c.mu.Lock()
	for _, m := range c.early {
		_ = m.post() // A hub that has ended already makes Run fail.
	}
	c.early = nil
	c.phase.Store(running)
	c.mu.Unlock()
	c.settled.Set()
}

// refuseMessages returns how many early messages were never delivered.
func (c *Cluster[S]) refuseMessages() (unsent int) {
	defer c.settled.Set()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.phase.Store(ended)
	return len(c.early)
}

// hold keeps the caller's hub, if any, from taking a wait for another thread as a deadlock.
func hold() (release func()) {
	if h := core.CurrentHub(); h != nil {
		return h.Hold()
	}
	return func() {}
}

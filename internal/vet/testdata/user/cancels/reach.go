// Package cancels has the waits that no kill ends, and the places that a kill reaches.
package cancels

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"example.com/dependency"
	"example.com/dependency/client"
	"example.com/user/jobs"
	"github.com/greenhub/greenhub/cluster"
	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	_ "github.com/greenhub/greenhub/monkey/all"
	"github.com/greenhub/greenhub/netshim/server"
)

func pause() error {
	time.Sleep(1) // want `no kill or timeout ends time.Sleep; use timeshim.Sleep \(cancellable code: greenlet.Timeout → pause\)`
	return nil
}

func reached(ctx context.Context, c *cluster.Cluster[int]) {
	greenlet.Timeout(1, pause)
	greenlet.MoveOnAfter(1, func() error { time.Sleep(1); return nil })             // want `MoveOnAfter`
	greenlet.ShieldFor(1, func() error { time.Sleep(1); return nil })               // want `ShieldFor`
	greenlet.WithContext(ctx, func() error { time.Sleep(1); return nil })           // want `WithContext`
	greenlet.Scope(func(*greenlet.Group) error { time.Sleep(1); return nil })       // want `Scope`
	greenlet.Async(func() (int, error) { time.Sleep(1); return 0, nil })            // want `Async`
	c.Run(ctx, func(*cluster.Node[int]) error { time.Sleep(1); return nil })        // want `Cluster.Run`
	_ = server.Stream{Handler: func(net.Conn) error { time.Sleep(1); return nil }}  // want `the value of Handler`
	go func() { greenlet.Timeout(1, func() error { time.Sleep(1); return nil }) }() // want `Timeout`
	limited(func() error { time.Sleep(1); return nil })                             // want `cancellable code: limited`
	jobs.Limited(func() error { time.Sleep(1); return nil })                        // want `jobs.Limited`

	greenlet.Spawn(func() error {
		client.Retry(func() error { time.Sleep(1); return nil }) // want `time.Sleep`
		for range slowly {
		}
		jobs.Pause()                                                            // want `jobs.Pause: at jobs.go:\d+, no kill or timeout ends time.Sleep`
		defer greenlet.ShieldFor(1, func() error { time.Sleep(1); return nil }) // want `ShieldFor`
		return nil
	})
}

type source interface {
	fetch()
	size() int
}

type remote struct{}

func (remote) fetch() { time.Sleep(1) } // want `greenlet.Spawn → remote.fetch`

func (*remote) size() int { return 0 }

type unrelated struct{}

func (unrelated) fetch() { time.Sleep(1) }

func throughInterface(s source) {
	greenlet.Spawn(func() error { s.fetch(); return nil })
}

func slowly(func(int) bool) { time.Sleep(1) } // want `greenlet.Spawn → slowly`

func limited(fn func() error) error { return greenlet.Timeout(1, fn) }

func limit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		greenlet.Timeout(1, func() error { next.ServeHTTP(w, r); return nil })
	})
}

func handlers() {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(http.ResponseWriter, *http.Request) { time.Sleep(1) }) // want `the value of Handler`
	_ = server.HTTP{Handler: mux}

	theirs := http.NewServeMux()
	jobs.Routes(theirs)
	server.Handler(theirs) // want `jobs.Routes's routes → Pause: at jobs.go`

	// The handlers of net/http's server are a go statement's greenlets.
	plain := http.NewServeMux()
	plain.HandleFunc("/", func(http.ResponseWriter, *http.Request) { time.Sleep(1) })
	plain.Handle("/a", server.Timeout(1, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(1) }))) // want `server.Timeout`
	plain.Handle("/b", limit(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(1) })))             // want `limit`
	http.ListenAndServe("", plain)
}

func nap() error { time.Sleep(1); return nil }

func finally(fn func() error) error { return greenlet.Shield(fn) }

func lastly(fn func() error) { defer fn() }

func stopWorkers() { time.Sleep(1) }

func unreached(once *sync.Once) {
	hub.Run(nap)
	greenlet.Spawn(func() error {
		go nap()
		go time.Sleep(1)
		time.AfterFunc(1, func() { nap() })
		hub.Offload(func(context.Context) (int, error) { return 0, nap() })
		greenlet.Shield(nap)
		finally(nap)
		jobs.Finally(nap)
		jobs.PauseShielded()
		lastly(nap)
		defer nap()
		defer time.Sleep(1)
		defer func() { greenlet.Timeout(1, nap) }()
		once.Do(func() { nap() })
		stopWorkers()
		dependency.Always()
		time.Sleep(1) //greenhub:ignore it is short
		if greenlet.Cancelled() != nil {
			nap()
		}
		select {
		case <-greenlet.Context().Done():
			nap()
		default:
		}
		<-greenlet.Context().Done()
		return nap()
	})
}

func afterServing(c *cluster.Cluster[int]) {
	c.Run(context.Background(), func(n *cluster.Node[int]) error {
		err := n.WaitStop()
		nap()
		return err
	})
}

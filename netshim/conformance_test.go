package netshim_test

import (
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/net/nettest"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/poller"
)

// The suites mostly sleep, so those of one test run side by side.

// Greenlets meet each network, baton and back end, and with the slow tests every triple.
func TestConformance(t *testing.T) {
	t.Parallel()
	round := 0
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		callers := callersIn(t, opts)
		if strings.Contains(t.Name(), hub.CoroutineBaton.String()) || testkit.On(t, poller.Poll) {
			delete(callers, "goroutines") // they never touch a baton, or a hub's poller
		}
		networks := []string{streamNetworks[(round+round/2)%len(streamNetworks)]}
		round++
		if testkit.SlowWanted() {
			networks = streamNetworks
		}
		var suites sync.WaitGroup
		for name, wrap := range callers {
			for _, network := range networks {
				suites.Go(func() { t.Run(network+"-"+name, func(t *testing.T) { conform(t, network, wrap) }) })
			}
		}
		suites.Wait()
	})
}

func conform(t *testing.T, network string, wrap func(net.Conn) net.Conn) {
	testkit.NeedNetwork(t, network)
	nettest.TestConn(t, func() (net.Conn, net.Conn, func(), error) {
		a, b := connPair(t, network)
		return wrap(a), wrap(b), func() { _, _ = a.Close(), b.Close() }, nil
	})
}

func TestTLSConformance(t *testing.T) {
	t.Parallel()
	var suites sync.WaitGroup
	for name, wrap := range callersIn(t, nil) {
		suites.Go(func() {
			t.Run(name, func(t *testing.T) {
				nettest.TestConn(t, func() (net.Conn, net.Conn, func(), error) {
					a, b := tlsPair(t)
					return wrap(a), wrap(b), func() { _, _ = a.NetConn().Close(), b.NetConn().Close() }, nil
				})
			})
		})
	}
	suites.Wait()
}

func callersIn(t *testing.T, opts []hub.Option) map[string]func(net.Conn) net.Conn {
	t.Helper()
	workers := &crew{hub: backgroundHub(t, opts)}
	return map[string]func(net.Conn) net.Conn{
		"goroutines": func(c net.Conn) net.Conn { return c },
		"greenlets":  func(c net.Conn) net.Conn { return greenletConn{c, workers} },
	}
}

// A crew runs each call on an idle greenlet of its hub. It reuses them because starting a
// goroutine costs the race detector more than a call does.
type crew struct {
	hub  *hub.Hub
	mu   sync.Mutex
	idle []*worker
}

type worker struct {
	waiter hub.Waiter
	call   func() error
	result chan error
}

func (c *crew) do(call func() error) error {
	result := make(chan error, 1)
	c.mu.Lock()
	if last := len(c.idle) - 1; last >= 0 {
		w := c.idle[last]
		c.idle = c.idle[:last]
		c.mu.Unlock()
		w.call, w.result = call, result
		if !w.waiter.Wake() {
			return hub.ErrClosed // nettest leaves goroutines that outlive the test, and so the hub
		}
		return <-result
	}
	c.mu.Unlock()
	w := &worker{call: call, result: result}
	go func() {
		started := false
		if err := c.hub.Do(func() error { started = true; return c.work(w) }); !started {
			result <- err
		}
	}()
	return <-result
}

func (c *crew) work(w *worker) error {
	for {
		err, result := w.call(), w.result
		waiter := hub.NewWaiter()
		w.waiter = waiter
		c.mu.Lock()
		c.idle = append(c.idle, w)
		c.mu.Unlock()
		result <- err
		if err := waiter.Park("the next call", nil); err != nil {
			return err
		}
	}
}

// greenletConn makes each call from a greenlet.
type greenletConn struct {
	net.Conn
	*crew
}

func (c greenletConn) Read(p []byte) (n int, err error) {
	err = c.do(func() error { n, err = c.Conn.Read(p); return err })
	return n, err
}

func (c greenletConn) Write(p []byte) (n int, err error) {
	err = c.do(func() error { n, err = c.Conn.Write(p); return err })
	return n, err
}

func (c greenletConn) Close() error { return c.do(c.Conn.Close) }

func (c greenletConn) SetDeadline(when time.Time) error {
	return c.do(func() error { return c.Conn.SetDeadline(when) })
}

func (c greenletConn) SetReadDeadline(when time.Time) error {
	return c.do(func() error { return c.Conn.SetReadDeadline(when) })
}

func (c greenletConn) SetWriteDeadline(when time.Time) error {
	return c.do(func() error { return c.Conn.SetWriteDeadline(when) })
}

//go:build unix

package netshim_test

import (
	"errors"
	"net"
	"sync"
	"testing"
	"time"

	"golang.org/x/net/nettest"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/matrix"
)

func TestConformance(t *testing.T) {
	matrix.Each(t, func(t *testing.T, opts ...hub.Option) {
		h := backgroundHub(t, opts)
		callers := map[string]func(net.Conn) net.Conn{
			"goroutines": func(c net.Conn) net.Conn { return c },
			"greenlets":  func(c net.Conn) net.Conn { return greenletConn{c, h} },
		}
		var suites sync.WaitGroup // they mostly sleep, so they run side by side
		for name, wrap := range callers {
			for _, network := range streamNetworks {
				suites.Go(func() { t.Run(network+"-"+name, func(t *testing.T) { conform(t, network, wrap) }) })
			}
		}
		suites.Wait()
	})
}

func conform(t *testing.T, network string, wrap func(net.Conn) net.Conn) {
	nettest.TestConn(t, func() (net.Conn, net.Conn, func(), error) {
		a, b := connPair(t, network)
		return wrap(a), wrap(b), func() { _, _ = a.Close(), b.Close() }, nil
	})
}

// greenletConn makes each call from a new greenlet of a hub.
type greenletConn struct {
	net.Conn
	hub *hub.Hub
}

func (c greenletConn) do(call func() error) (err error) {
	if failure := c.hub.Do(func() error { err = call(); return nil }); failure != nil {
		return errors.Join(failure, err)
	}
	return err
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

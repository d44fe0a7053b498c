package main

import (
	"encoding/binary"
	"errors"
	"net"
	"sync"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

// maxGreetings bounds the connections that the server has yet to accept. An
// overflowing backlog drops packets, and the kernel's retries would look like a hang.
// With far fewer, busy hubs replace connections more slowly than they end.
const maxGreetings = 1024

// clients keeps a side's connections open, and replaces each as it ends.
type clients struct {
	*side
	greetings *syncshim.Semaphore
	allOpen   syncshim.Event
}

func (s *side) startClients() (stop func() error) {
	c := &clients{side: s, greetings: syncshim.NewSemaphore(maxGreetings)}
	return greenlet.Spawn(c.run).Join
}

func (c *clients) run() error {
	pool := greenlet.NewPool(c.Connections)
	for id := uint64(0); !c.draining; id++ {
		if _, err := pool.Spawn(func() error { return c.connect(id) }); err != nil {
			return err
		}
	}
	return pool.Join()
}

func (c *clients) connect(id uint64) error {
	if err := c.greetings.Acquire(); err != nil {
		return err
	}
	release := sync.OnceFunc(c.greetings.Release)
	defer release()
	if c.draining {
		return nil
	}
	c.watch(func(e *endpoint) error {
		e.follow(id)
		if e.rand.IntN(8) == 0 {
			if err := c.falseStart(e); err != nil {
				return err
			}
		}
		if err := c.dial(e); err != nil {
			return err
		}
		if e.script.protocol.secure() {
			e.conn = secure(netshim.TLSClient(e.conn, c.tls))
		}
		e.conn = c.wrap(e.conn)
		defer e.conn.Close()
		greet, play := e.greet, e.play
		if e.script.protocol.web() {
			web := newWebClient(e)
			greet, play = web.greet, web.play
		}
		if err := greet(); err != nil {
			return err
		}
		e.greeted = true
		e.stage = "waiting for the others to open"
		release()
		return c.whileOpen(func() error {
			if c.status.Open == c.Connections {
				c.allOpen.Set()
			}
			if err := c.allOpen.Wait(); err != nil {
				return err
			}
			return play()
		})
	})
	return nil
}

// dial connects e, waiting out any spell without descriptors.
func (c *clients) dial(e *endpoint) error {
	e.stage = "dialling"
	address := c.Addresses[e.id%uint64(len(c.Addresses))]
	for {
		var conn net.Conn
		starved, err := c.starved(func() (err error) {
			conn, err = netshim.Dial("tcp", address)
			return err
		})
		if err == nil {
			e.conn = conn.(socket)
		}
		if !starved {
			return err
		}
		if err := timeshim.Sleep(moment(e.rand)); err != nil {
			return err
		}
	}
}

// falseStart resets a new connection at once, commonly before it is accepted.
func (c *clients) falseStart(e *endpoint) error {
	if err := c.dial(e); err != nil {
		return err
	}
	return e.countIfNil(resetUngreeted, errors.Join(e.conn.SetLinger(0), e.conn.Close()))
}

// greet tells the server which script to follow, and awaits its first byte.
func (e *endpoint) greet() error {
	e.stage = "greeting"
	if _, err := e.conn.Write(binary.BigEndian.AppendUint64(nil, e.id)); err != nil {
		return err
	}
	return e.receive(1, false)
}

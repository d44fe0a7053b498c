package main

import (
	"container/list"
	"math"
	"strconv"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim"
)

// BLPOP key [key ...] seconds
func (c *client) blpop(args [][]byte) error {
	keys := args[:len(args)-1]
	seconds, err := strconv.ParseFloat(string(args[len(keys)]), 64)
	inRange := seconds >= 0 && seconds < float64(math.MaxInt64/time.Second)
	if err != nil || !inRange {
		return errTimeout
	}
	for {
		if popped, err := c.tryPop(keys); popped || err != nil {
			return err
		}
		if len(c.out) == 0 {
			break
		}
		// Earlier replies must not wait with us. A write lets other clients
		// run, and one of them may push, so look again afterwards.
		if err := c.flush(); err != nil {
			return err
		}
	}

	// A client that has gone must leave the queue, or it would swallow an item.
	self := greenlet.Current()
	watcher := greenlet.Spawn(func() error {
		_ = netshim.WaitHangup(c.conn) // a broken connection is as gone as a closed one
		if greenlet.Cancelled() == nil {
			self.Kill()
		}
		return nil
	})
	defer watcher.Kill()

	wait := func() error {
		key, item, err := c.db.awaitPush(keys)
		if err == nil {
			c.replyPopped(key, item)
		}
		return err
	}
	if seconds == 0 {
		return wait()
	}
	expired, err := greenlet.MoveOnAfter(time.Duration(seconds*float64(time.Second)), wait)
	if expired {
		c.out.nullArray()
	}
	return err
}

// tryPop replies with the head of the first key that exists, if any does.
func (c *client) tryPop(keys [][]byte) (popped bool, err error) {
	for _, key := range keys {
		if e := c.db.lookup(key); e != nil {
			if !e.isList() {
				return false, errWrongType
			}
			c.replyPopped(e.key, c.db.pop(e))
			return true, nil
		}
	}
	return false, nil
}

func (c *client) replyPopped(key string, item []byte) {
	c.out.array(2)
	c.out.bulk([]byte(key))
	c.out.bulk(item)
}

// A popper is a client parked in BLPOP.
type popper struct {
	waiter hub.Waiter
	places map[string]*list.Element // in store.blocked, by key
	key    string                   // with item, filled in by whoever wakes it
	item   []byte
}

// awaitPush parks until serveBlocked hands over an item from one of keys.
// A wait is either woken or cancelled, never both, so a timeout loses no item.
func (s *store) awaitPush(keys [][]byte) (key string, item []byte, err error) {
	p := &popper{waiter: hub.NewWaiter(), places: map[string]*list.Element{}}
	for _, k := range keys {
		key := string(k)
		if s.blocked[key] == nil {
			s.blocked[key] = list.New()
		}
		if p.places[key] == nil {
			p.places[key] = s.blocked[key].PushBack(p)
		}
	}
	err = p.waiter.Park("BLPOP", func() { s.unblock(p) })
	return p.key, p.item, err
}

// serveBlocked hands the items of e to those waiting for it, in order of arrival.
func (s *store) serveBlocked(e *entry) {
	for e.isList() && s.blocked[e.key] != nil {
		p := s.blocked[e.key].Front().Value.(*popper)
		s.unblock(p)
		// Wake fails if p has just been cancelled. It never switches, so p
		// will find its item in place.
		if p.waiter.Wake() {
			p.key = e.key
			p.item = s.pop(e)
		}
	}
}

// unblock takes p out of every queue that it is still in.
func (s *store) unblock(p *popper) {
	for key, place := range p.places {
		s.blocked[key].Remove(place)
		if s.blocked[key].Len() == 0 {
			delete(s.blocked, key)
		}
	}
	p.places = nil
}

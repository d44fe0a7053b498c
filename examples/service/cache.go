package main

import (
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/syncshim"
)

const (
	maxCached = 10_000      // items on each hub
	maxAge    = time.Minute // for a change that another process made to show
)

// A cache holds loads rather than prices. So requests for one item share one load, and a load
// that a change overtakes is forgotten like any other, and cannot bring the old price back.
// It needs no lock, since no other greenlet runs until this one waits. The zero value is empty.
type cache struct {
	loads   map[string]*syncshim.Result[price]
	emptied time.Time
}

func (c *cache) get(item string, load func() (price, error)) (price, error) {
	if len(c.loads) >= maxCached || time.Since(c.emptied) > maxAge {
		c.loads = map[string]*syncshim.Result[price]{}
		c.emptied = time.Now()
	}
	result := c.loads[item]
	if result == nil {
		result = new(syncshim.Result[price])
		c.loads[item] = result
		greenlet.Spawn(func() error { // apart from the request, whose timeout would fail the others
			p, err := load()
			if err != nil {
				c.forget(item)
				result.SetError(err)
			} else {
				result.Set(p)
			}
			return nil
		})
	}
	return result.Get()
}

func (c *cache) forget(item string) { delete(c.loads, item) }

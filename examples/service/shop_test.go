//go:build linux

package main

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/syncshim"
)

// These tests arrange what no client can bring about at will.

func TestAnOvertakenLoadIsNotKept(t *testing.T) {
	hubtest.Run(t, func() {
		var c cache
		var finish syncshim.Event
		var readers greenlet.Group
		loads := 0
		for range 3 {
			readers.Spawn(func() error {
				_, err := c.get("tea", func() (price, error) {
					loads++
					return price{Version: 1}, finish.Wait()
				})
				return err
			})
		}
		if err := greenlet.WaitIdle(); err != nil {
			t.Fatal(err)
		}
		c.forget("tea")
		finish.Set()
		if err := readers.Join(); err != nil || loads != 1 {
			t.Errorf("three readers made %d loads, with error %v", loads, err)
		}
		for _, stored := range []int64{2, 3} { // the second time it is cached
			if p := must(c.get("tea", func() (price, error) { return price{Version: stored}, nil })); p.Version != 2 {
				t.Errorf("got version %d, want 2", p.Version)
			}
		}
	})
}

func TestTheHubRunsDuringTheEmbeddedDatabasesCalls(t *testing.T) {
	db := must(openEmbedded(filepath.Join(t.TempDir(), "prices.db"))).(embedded)
	defer db.Close()
	hubtest.Run(t, func() {
		other := greenlet.Spawn(func() error { return nil })
		must(db.save("tea", 350))
		if !other.Dead() {
			t.Error("save kept the hub")
		}
		other = greenlet.Spawn(func() error { return nil })
		must(db.load("tea"))
		if !other.Dead() {
			t.Error("load kept the hub")
		}
	})
}

func TestAWatcherThatLagsIsSentAway(t *testing.T) {
	changes := syncshim.NewQueue[price](1)
	w := watchers{changes: true}
	w.tell(price{Version: 1})
	w.tell(price{Version: 2})
	must(changes.TryGet())
	w.tell(price{Version: 3})
	if change, err := changes.TryGet(); !errors.Is(err, syncshim.ErrClosed) {
		t.Errorf("after a gap the watcher got %v, error %v", change, err)
	}
}

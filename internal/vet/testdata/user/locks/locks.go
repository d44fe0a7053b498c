// Package locks holds native locks across parks, and nearly does.
package locks

import (
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/syncshim"
)

type table struct {
	sync.RWMutex
	mu    sync.Mutex
	green syncshim.Mutex
}

func pause() error { return greenlet.Yield() }

func (t *table) pauseUnlocked() {
	t.mu.Unlock()
	pause()
	t.mu.Lock()
}

func held(t *table, conn net.Conn) {
	hub.Run(func() error {
		t.mu.Lock()
		defer t.mu.Unlock()
		greenlet.Yield() // want `^sync.Mutex t.mu is held while greenlet.Yield parks, .*; unlock it first, or use syncshim.Mutex`
		return greenlet.Yield()
	})
	hub.Run(func() error {
		t.RLock()
		defer t.RUnlock()
		return greenlet.Timeout(1, func() error { return pause() }) // want `sync.RWMutex t is held while pause parks`
	})
	hub.Run(func() error {
		for {
			t.mu.Lock()
			if conn == nil {
				t.mu.Unlock()
				return nil
			}
			fmt.Fprintln(conn) // want `held while fmt.Fprintln parks`
			t.mu.Unlock()
		}
	})
}

func notHeld(t *table, w io.Writer, cond *syncshim.Cond, shared bool) {
	hub.Run(func() error {
		t.mu.Lock()
		fmt.Fprintln(w)
		greenlet.Spawn(pause)
		go pause()
		defer pause()
		cond.Wait()
		t.pauseUnlocked()
		t.mu.Unlock()
		pause()

		t.mu.Lock()
		unlock := t.mu.Unlock
		unlock()
		pause()

		if shared {
			t.mu.Lock()
		}
		if shared {
			t.mu.Unlock()
		}
		t.green.Lock()
		defer t.green.Unlock()
		return pause()
	})
}

func lazy(once *sync.Once) {
	hub.Run(func() error {
		once.Do(func() { pause() }) // want `^sync.Once once is held while pause parks`
		once.Do(func() { greenlet.Spawn(pause) })
		return nil
	})
}

func outsideAnyHub(t *table) {
	t.mu.Lock()
	defer t.mu.Unlock()
	pause()
}

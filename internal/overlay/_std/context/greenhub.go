package context

import (
	"runtime"
	"sync"
)

// greenMutex never switches greenlets, so that cancelling a context is no
// blocking call and a hub's loop can do it. It also keeps the timer of a
// deadline plain, which then fires even on a stalled hub.
type greenMutex struct{ mu sync.Mutex }

func (m *greenMutex) Lock() {
	runtime.GreenHide()
	m.mu.Lock()
}

func (m *greenMutex) Unlock() {
	m.mu.Unlock()
	runtime.GreenReveal()
}

// greenCallback returns f, to be run as a greenlet if the caller is one.
func greenCallback(f func()) func() {
	hub := runtime.GreenHub()
	if hub == nil {
		return f
	}
	return func() {
		runtime.GreenJoin(hub)
		f()
	}
}

// Err may wait a moment for a canceller on another thread, and must not switch.
func (c *cancelCtx) Err() error {
	if c.err.Load() == nil {
		return nil
	}
	runtime.GreenHide()
	err := c.ErrUnpatched()
	runtime.GreenReveal()
	return err
}

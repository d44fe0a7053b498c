// Package native holds the locks and goroutines of greenhub's own machinery,
// which must never switch greenlets.
package native

import (
	"sync"
	"time"
)

// Mutex guards short sections that never park.
type Mutex struct{ mu sync.Mutex }

// Lock blocks the goroutine, and with it any hub whose baton it holds.
func (m *Mutex) Lock() { m.mu.Lock() }

// Unlock releases m.
func (m *Mutex) Unlock() { m.mu.Unlock() }

// Go runs fn on a plain goroutine.
func Go(fn func()) { go fn() }

// AfterFunc runs fn on a plain goroutine after d of real time.
func AfterFunc(d time.Duration, fn func()) *time.Timer { return time.AfterFunc(d, fn) }

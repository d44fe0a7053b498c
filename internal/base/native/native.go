// Package native holds the locks and goroutines of greenhub's own machinery,
// which must never switch greenlets, even in a patched build.
package native

import (
	"context"
	"sync"
	"time"

	"github.com/petermattis/goid"
)

// ID identifies the calling goroutine.
func ID() int64 {
	if Patch != nil {
		return Patch.ID()
	}
	return goid.Get()
}

// Goroutine returns the number by which tracebacks know the owner of an ID.
func Goroutine(id int64) int64 { return id &^ markBit }

// Hide keeps the caller's native waits from switching, and its go statements
// from making greenlets, until Reveal. The caller must not park meanwhile, nor
// wait for a lock that greenlets take unhidden.
func Hide() {
	if Patch != nil {
		Patch.Hide()
	}
}

// Reveal undoes one Hide.
func Reveal() {
	if Patch != nil {
		Patch.Reveal()
	}
}

// Mutex guards short sections that never park. It hides its holder, so the goroutine
// that locked it must be the one to unlock it. To wait for another goroutine, use a [Signal].
type Mutex struct{ mu sync.Mutex }

// Lock blocks the goroutine, and with it any hub whose baton it holds.
func (m *Mutex) Lock() {
	Hide()
	m.mu.Lock()
}

// Unlock releases m.
func (m *Mutex) Unlock() {
	m.mu.Unlock()
	Reveal()
}

// Go runs fn on a plain goroutine. In a patched build's simulation, that is a greenlet too.
func Go(fn func()) {
	if Patch != nil {
		defer Patch.Restore(Patch.Detour())
	}
	go fn()
}

// Daemon is Go for a goroutine that lasts as long as its hub, which under monkey/all
// is for ever. So a patched build keeps it from leak checks.
func Daemon(fn func()) {
	if Patch != nil {
		Patch.StartDaemon(fn)
	} else {
		go fn()
	}
}

// SetDaemon makes the caller a daemon, or an ordinary goroutine whose stack can be found.
func SetDaemon(daemon bool) {
	if Patch != nil {
		Patch.SetDaemon(daemon)
	}
}

// AfterFunc runs fn on a plain goroutine after d of real time.
func AfterFunc(d time.Duration, fn func()) *time.Timer {
	Hide()
	defer Reveal()
	return time.AfterFunc(d, fn)
}

// AfterContext runs fn on a plain goroutine once ctx has ended.
func AfterContext(ctx context.Context, fn func()) (stop func()) {
	Hide()
	defer Reveal()
	cancel := context.AfterFunc(ctx, fn)
	return func() { cancel() }
}

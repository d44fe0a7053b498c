//go:build unix

package pollfd

import (
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/poller"
)

// hangupWatch is kept from one OnHangup to the next, so that only the first allocates.
type hangupWatch struct {
	fn   func() // It is nil unless a watch is on.
	stop func()
}

// OnHangup calls fn once the peer has stopped sending: at once if that is known,
// or else from the goroutine that polls. There is one watch at a time, which stop
// or Close ends.
//
// Outside Linux and FreeBSD the poll back end sees a full close but not a half close.
func (fd *FD) OnHangup(fn func()) (stop func()) {
	t := core.Current()
	fd.mu.Lock()
	if fd.hangup == nil {
		fd.hangup = &hangupWatch{stop: fd.stopHangupWatch}
	}
	stop = fd.hangup.stop
	hungUp := fd.hungUp && !fd.closed()
	if !hungUp && !fd.closed() {
		fd.hangup.fn = fn
		_, _ = fd.watch(t, poller.Hangup) // If this fails, so does the next call that waits, which says so.
	}
	fd.mu.Unlock()
	if hungUp {
		fn()
	}
	return stop
}

func (fd *FD) stopHangupWatch() {
	fd.mu.Lock()
	fd.hangup.take()
	fd.mu.Unlock()
}

func (w *hangupWatch) watching() bool { return w != nil && w.fn != nil }

// take ends the watch and returns its function, if there is one.
func (w *hangupWatch) take() (fn func()) {
	if w != nil {
		fn = w.fn
		w.fn = nil
	}
	return fn
}

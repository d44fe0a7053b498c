package bridge

import (
	"net/http"
	"time"
)

// A watchdog resets a stream whose last write has used up its limit. So that write, which every
// response has, can be made on net/http's own goroutine. The exchange's lock guards it.
type watchdog struct {
	x       *exchange
	spell   spell
	timer   *time.Timer
	stopped bool
}

func (w *watchdog) start(x *exchange) {
	w.x = x
	w.spell = x.sending.beginSpell(time.Now())
	w.checkAfter(x.sending.limit)
}

// checkAfter makes its timer outside the lock, where a simulation's clock drives it as it does net/http's.
func (w *watchdog) checkAfter(d time.Duration) {
	timer := time.AfterFunc(d, w.check)
	w.x.mu.Lock()
	defer w.x.mu.Unlock()
	w.timer = timer
	if w.stopped {
		timer.Stop()
	}
}

func (w *watchdog) check() {
	x := w.x
	if d, ok := x.sending.nextLook(w.spell, time.Now()); ok {
		w.checkAfter(d)
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if !w.stopped {
		x.launch(new(direction), func() error { return http.NewResponseController(x.outer).SetWriteDeadline(longAgo) })
	}
}

// stop returns once w can no longer touch net/http's writer.
func (w *watchdog) stop() {
	w.x.mu.Lock()
	w.stopped = true
	timer := w.timer
	w.x.mu.Unlock()
	timer.Stop()
	w.x.awaitCalls()
}

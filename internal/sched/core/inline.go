package core

// RunInline runs t, which has not been started, on the goroutine of the calling greenlet,
// with no switch. The caller shows as waiting for reason meanwhile, and its own cancellation
// does not reach t. killed is called by each Kill of t, before that takes effect.
func (t *Task) RunInline(reason string, killed func(cause error)) {
	h := t.hub
	host := h.running
	t.extras().killed = killed
	if !t.enlist(false) {
		t.Kill(nil)
	}
	if !t.resumable() {
		return
	}
	w := host.NewWaiter()
	w.begin(reason, Shielded)
	host.wait.Store(w.generation + shielded)
	host.passCarrier(t)
	returned := false
	defer func() {
		if !returned {
			host.SuppressReport() // runtime.Goexit ends both, and t has reported it
		}
		t.passCarrier(host)
		host.wait.Store(w.generation + woken)
		h.Take(host)
		if host.readExtras().name.Load() != nil {
			h.observer.Running(host)
		}
	}()
	t.Run()
	returned = true
}

// passCarrier makes t's goroutine that of next.
func (t *Task) passCarrier(next *Task) {
	t.hub.baton.MoveCarrier(t, next)
	next.runner.Store(t.runner.Swap(0))
}

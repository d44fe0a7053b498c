package h1

import (
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// Progress is part of Responder.
func (w *response) Progress() (sent, whole, failed bool) {
	w.c.mu.Lock()
	defer w.c.mu.Unlock()
	if w.gate.Taken() { // A write is waiting for the client.
		return true, false, true
	}
	return w.sent, w.quota.Met(), w.err != nil || w.lostWrite != nil
}

// Overtake is part of Responder. The handler has the connection's own goroutine, so another greenlet
// completes the response, and closes the connection for the client's next request to go elsewhere.
func (w *response) Overtake() {
	c := w.c
	c.mu.Lock()
	w.gate.Close()
	w.body.gate.Close()
	c.mu.Unlock()
	w.finisher = c.host.Hub().NewTask(w.answerAndClose)
	w.finisher.SetParent(c.host, nil)
	w.finisher.StartAnyway(true)
}

func (w *response) answerAndClose() error {
	c := w.c
	w.endOtherCalls()
	if c.hijacked { // A Hijack was already under way.
		return nil
	}
	w.last = true
	// A chunked body ends with a trailer, which comes from the header that the handler still has.
	whole := w.quota.Met() && w.codings == nil
	w.conclude(whole)
	w.noteCutOff()
	if c.cutOff {
		c.Owner.Reset()
	}
	_ = c.Conn.Close() // Nobody is left to tell of a failure.
	return nil
}

// awaitFinisher is for the connection's greenlet, once the handler has ended. It reports whether the
// handler was overtaken, and then waits until the response is done.
func (w *response) awaitFinisher() (overtaken bool) {
	if !w.ctx.answer.Settle() {
		return false
	}
	await := func() error { return wait.For(w.finisher, "the answer to its request") }
	if await() != nil {
		w.finisher.Kill(nil)
		_ = core.Shield(await) // A shielded wait cannot fail.
	}
	return true
}

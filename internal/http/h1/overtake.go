package h1

import (
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// Progress is part of Responder.
func (w *response) Progress() (sent, whole, torn bool) {
	w.c.mu.Lock()
	defer w.c.mu.Unlock()
	if w.gate.Taken() { // by a write that waits for the client
		return true, false, true
	}
	return w.sent, w.quota.Met(), w.err != nil || w.torn != nil
}

// Overtake is part of Responder. The handler has the connection's own goroutine, so another greenlet
// completes the response, and closes the connection for the client's next request to go elsewhere.
func (w *response) Overtake() {
	c := w.c
	c.mu.Lock()
	w.gate.Close()
	w.body.gate.Close()
	c.mu.Unlock()
	w.standIn = c.hub.NewTask(w.answerAndClose)
	w.standIn.SetParent(c.host, nil)
	w.standIn.StartAnyway(true)
}

func (w *response) answerAndClose() error {
	c := w.c
	w.dismissCallers()
	if c.hijacked { // that had begun already
		return nil
	}
	w.last = true
	whole := w.quota.Met() && w.codings == nil // chunks end with a trailer, from the header that the handler still has
	w.conclude(whole)
	w.noteCutOff()
	if c.cutOff {
		Reset(c.Socket)
	}
	_ = c.Conn.Close() // nobody is left to tell
	return nil
}

// awaitStandIn is for the connection's greenlet, once the handler has ended. It reports whether the
// handler was overtaken, and then waits until the response is done.
func (w *response) awaitStandIn() (overtaken bool) {
	if !w.ctx.answer.Settle() {
		return false
	}
	await := func() error { return wait.For(w.standIn, "the answer to its request") }
	if await() != nil {
		w.standIn.Kill(nil)
		_ = core.Shield(await) // cannot fail behind a shield
	}
	return true
}

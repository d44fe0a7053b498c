package patch

import (
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/cancel"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// What a kill or timeout does to the standard library's I/O:
//
//  1. It fails before any byte moves, and keeps failing.
//  2. A deferred call is exempt, for cancel.AllowedTime in all.
//  3. What cannot be a request goes through, cancel.AllowedCalls times: a peek, or a write that
//     the connection's turns do not show to be one. To refuse that would only break the
//     connection for all who share it. The reply to a write that went through is exempt too.
//
// Each Begin method returns the cancellation that refuses a call, or nil. A conn only
// identifies a connection.

// BeginRead starts a read or an accept, and may yield first.
func (h *host) BeginRead(conn native.Handle) error {
	t := h.hub.Running()
	t.PaceIO()
	if !t.CancellationArrived() || exemptFor(t, cancellation(t), native.CurrentFrame(), conn) > 0 {
		return nil
	}
	return t.Checkpoint()
}

// BeginPeek starts a raw read, with which pools look at an idle connection. It may yield first.
func (h *host) BeginPeek() error {
	t := h.hub.Running()
	t.PaceIO()
	if !t.CancellationArrived() {
		return nil
	}
	c := cancellation(t)
	if isExempt(t, c) || c.SpendCall() {
		return nil
	}
	return t.Checkpoint()
}

// BeginDial starts a connect, which need not wait on every network.
func (h *host) BeginDial() error { return refuseRequest(h.hub.Running()) }

// refuseRequest reads the clock, and does not wait for a timer to ring. A greenlet that has computed
// past its deadline would otherwise send a request, and be cancelled as it waited for the reply.
func refuseRequest(t *core.Task) error {
	if t.Cancelled() == nil || isExempt(t, cancellation(t)) {
		return nil
	}
	return t.Checkpoint()
}

// BeginWrite starts a write. It reads the clock too.
func (h *host) BeginWrite(conn native.Handle, request bool) error {
	t := h.hub.Running()
	if t.Cancelled() == nil {
		return nil
	}
	c := cancellation(t)
	allowed := isExempt(t, c) || !request && c.SpendCall()
	if allowed {
		c.NoteWrite(conn)
		return nil
	}
	return t.Checkpoint()
}

// ContinueWrite starts a part of a write that has begun in a higher layer, and is never refused.
func (h *host) ContinueWrite(conn native.Handle) {
	if t := h.hub.Running(); t.CancellationArrived() {
		cancellation(t).NoteWrite(conn)
	}
}

// EndWrite follows a write to a socket.
func (h *host) EndWrite() { h.hub.Running().EndWrite() }

// Cancelled reports whether the caller is cancelled.
func (h *host) Cancelled() bool { return h.hub.Running().CancellationArrived() }

// cancellation returns the cancellation of t, which is the caller and is cancelled.
func cancellation(t *core.Task) cancel.Cancellation {
	c, _ := t.Scopes().CancellationAt(t.Scopes().Innermost())
	return c
}

// isExempt reports whether t, which is the caller, is in a deferred call for which c has time left.
func isExempt(t *core.Task, c cancel.Cancellation) bool {
	return exemptFor(t, c, native.CurrentFrame(), nil) > 0
}

// exemptFor returns for how long a call that t makes at a frame may go on in spite of c.
// reading is the connection that the call reads, or nil. Only here is a stack walked.
func exemptFor(t *core.Task, c cancel.Cancellation, at native.Frame, reading native.Handle) time.Duration {
	mark := t.Carrier().(native.Handle)
	if c.HasWritten(reading) || native.Patch.DefersBetween(mark, at, c.Entry()) {
		return c.TimeLeft()
	}
	return 0
}

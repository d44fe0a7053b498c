package hub

import (
	"context"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// Do runs fn as a greenlet of h, waits for it to end and returns its error. If
// the caller is killed or timed out, so is fn, and Do still waits for it. Once
// main and the greenlets that it left have ended, Do returns [ErrClosed].
func (h *Hub) Do(fn func() error) error { return h.DoContext(context.Background(), fn) }

// DoContext is [Hub.Do], with fn also cancelled by ctx, whose values it finds
// in greenlet.Context. If ctx ends before fn has started, fn never runs and
// DoContext returns at once, even if the hub is stalled.
func (h *Hub) DoContext(ctx context.Context, fn func() error) error {
	if fn == nil {
		panic("hub: Do needs a function, not nil")
	}
	if ctx == nil {
		panic("hub: DoContext needs a context, not nil; use Do")
	}
	t := h.core().NewTask(fn)
	switch {
	case core.Current().InCallback():
		return ErrCannotBlock
	case ctx.Done() == nil:
		return runTask(ctx, t)
	}
	detached := detachedContext{context.WithoutCancel(ctx), ctx}
	return core.WithContext(ctx, func() error { return runTask(detached, t) })
}

// runTask starts t with the values of ctx, and waits for its end even if the caller is cancelled.
func runTask(ctx context.Context, t *core.Task) error {
	if err := core.Current().Checkpoint(); err != nil {
		return err
	}
	t.Scopes().SetContext(ctx)
	t.SuppressReport() // its error is returned, whatever becomes of the caller
	if !t.Start() {
		return ErrClosed
	}
	if cause := wait.Join(t, "Hub.Do"); cause != nil {
		t.Abort(cause)
		_ = core.Shield(func() error { return wait.Join(t, "Hub.Do") }) // cannot fail behind a shield
	}
	return t.Err()
}

// detachedContext is never done, but still tells of its origin's deadline.
type detachedContext struct {
	context.Context
	origin context.Context
}

func (c detachedContext) Deadline() (time.Time, bool) { return c.origin.Deadline() }

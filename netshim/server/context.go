package server

import "context"

// A requestContext ends with net/http's context for the request, and when the handler is killed.
type requestContext struct {
	context.Context
	cancel  context.CancelCauseFunc
	handler context.Context
}

func newRequestContext(request, handler context.Context) (ctx context.Context, release func()) {
	c := &requestContext{handler: handler}
	c.Context, c.cancel = context.WithCancelCause(request)
	stop := context.AfterFunc(handler, c.noteKill)
	return c, func() {
		stop()
		c.cancel(nil)
	}
}

// Err does not lag behind a kill, as the goroutine of AfterFunc does.
func (c *requestContext) Err() error {
	c.noteKill()
	return c.Context.Err()
}

func (c *requestContext) noteKill() {
	if c.handler.Err() != nil {
		c.cancel(context.Cause(c.handler))
	}
}

package monkey

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/greenhub/greenhub/internal/sched"
)

// responseBody parks its reader instead of blocking the hub.
type responseBody struct {
	source    io.ReadCloser
	abandon   context.CancelCauseFunc
	interrupt func(cause error)
}

// upgradedBody is the connection that a 101 response hands over.
type upgradedBody struct {
	*responseBody
	sink io.Writer
}

func newResponseBody(source io.ReadCloser, abandon context.CancelCauseFunc) io.ReadCloser {
	if source == nil || source == http.NoBody {
		abandon(nil)
		return source
	}
	body := &responseBody{source: source, abandon: abandon, interrupt: abandon}
	sink, upgraded := source.(io.Writer)
	if !upgraded {
		return body
	}
	body.interrupt = func(error) { _ = source.Close() } // it no longer obeys the request's context
	return upgradedBody{body, sink}
}

func (b *responseBody) Read(p []byte) (int, error) {
	return cooperate("HTTP body read", b.interrupt, func() (int, error) { return b.source.Read(p) })
}

func (b *responseBody) Close() error {
	defer b.abandon(nil)
	return regardless("HTTP body close", b.source.Close)
}

func (b upgradedBody) Write(p []byte) (int, error) {
	return cooperate("HTTP body write", b.interrupt, func() (int, error) { return b.sink.Write(p) })
}

// requestBody brings a transport's reads back onto the hub that sent the request.
type requestBody struct {
	source io.ReadCloser
	hub    *sched.Hub
	ctx    context.Context
}

func (b *requestBody) Read(p []byte) (n int, err error) {
	if failure := b.hub.Do(b.ctx, func() error { n, err = b.source.Read(p); return nil }); failure != nil {
		return 0, failure
	}
	return n, err
}

func (b *requestBody) Close() error {
	closed := false
	err := b.hub.Do(context.Background(), func() error { closed = true; return b.source.Close() })
	if !closed && (errors.Is(err, sched.ErrClosed) || sched.IsKill(err)) {
		return b.source.Close() // the hub is shutting down, and nobody else will
	}
	return err
}

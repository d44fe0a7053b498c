package monkey

import (
	"context"
	"io"
	"net/http"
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
	return cooperateInCleanup("HTTP body close", b.source.Close)
}

func (b upgradedBody) Write(p []byte) (int, error) {
	return cooperate("HTTP body write", b.interrupt, func() (int, error) { return b.sink.Write(p) })
}

// CloseWrite passes on a half close, as httputil.ReverseProxy expects.
func (b upgradedBody) CloseWrite() error {
	if half, ok := b.sink.(interface{ CloseWrite() error }); ok {
		return cooperateInCleanup("HTTP body close", half.CloseWrite)
	}
	return http.ErrNotSupported
}

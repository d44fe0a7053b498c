package monkey

import (
	"context"
	"io"
	"net/http"

	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/sched"
)

// Transport returns a RoundTripper whose requests and body reads park only the
// calling greenlet. A nil base means [http.DefaultTransport].
//
// A kill or timeout fails the call under way with hub.ErrKilled or
// hub.ErrTimeout, and abandons its request. In an unpatched build base runs off
// the hub, its dial and trace hooks included; a request body that has no GetBody
// is read by greenlets, so it may touch the hub's state.
func Transport(base http.RoundTripper) http.RoundTripper { return transport{base} }

type transport struct{ base http.RoundTripper }

func (t transport) next() http.RoundTripper {
	if t.base == nil {
		return http.DefaultTransport
	}
	return t.base
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	// The body may be read long after this call's Timeout has ended, so the
	// request has a context of its own, which each call can cancel while it lasts.
	ctx, abandon := context.WithCancelCause(request.Context())
	sent, handedOver := request.WithContext(ctx), false
	if h := sched.CurrentHub(); h != nil && !Patched() && sent.Body != nil && sent.Body != http.NoBody && sent.GetBody == nil {
		sent.Body = &requestBody{source: request.Body, hub: h, ctx: ctx}
	}
	response, err := cooperate("HTTP request", abandon, func() (*http.Response, error) {
		handedOver = true
		return t.next().RoundTrip(sent)
	})
	if err != nil {
		abandon(err)
		if !handedOver && request.Body != nil {
			_ = request.Body.Close() // a RoundTripper always does
		}
		return nil, err
	}
	response.Request = request
	response.Body = newResponseBody(response.Body, abandon)
	return response, nil
}

// CloseIdleConnections serves [http.Client.CloseIdleConnections].
func (t transport) CloseIdleConnections() {
	if closer, ok := t.next().(interface{ CloseIdleConnections() }); ok {
		_ = regardless("closing idle HTTP connections", func() error { closer.CloseIdleConnections(); return nil })
	}
}

// cooperate makes a call that blocks in Go's own ways, parking only the caller.
// If the caller is cancelled, interrupt must make the call return.
func cooperate[T any](reason string, interrupt func(cause error), call func() (T, error)) (T, error) {
	watched := func(scope context.Context) (T, error) {
		native.Hide()
		stop := context.AfterFunc(scope, func() { interrupt(context.Cause(scope)) })
		native.Reveal()
		defer stop()
		value, err := call()
		if err != nil && err != io.EOF && scope.Err() != nil { //nolint:errorlint // io.EOF is never wrapped
			err = context.Cause(scope)
		}
		return value, err
	}
	if !Patched() {
		return sched.Detach(reason, watched)
	}
	if err := sched.Checkpoint(); err != nil {
		var zero T
		return zero, err
	}
	return watched(sched.Current().Context())
}

// regardless is cooperate for clean-up, which must work in a cancelled greenlet
// and in a callback.
func regardless(reason string, call func() error) error {
	if !sched.Current().IsGreenlet() {
		return call()
	}
	return sched.Shield(func() error {
		_, err := cooperate(reason, func(error) {}, func() (struct{}, error) { return struct{}{}, call() })
		return err
	})
}

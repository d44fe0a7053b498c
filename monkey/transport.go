package monkey

import (
	"context"
	"errors"
	"net/http"
)

// Transport returns a RoundTripper whose requests and body reads park only the
// calling greenlet. A nil base means [http.DefaultTransport].
//
// A kill or timeout fails the call under way with hub.ErrKilled or
// hub.ErrTimeout, and abandons its request. In a callback, calls fail with
// hub.ErrCannotBlock. In an unpatched build base runs off the hub, its dial and
// trace hooks included.
//
// A request body is read by greenlets, so it may touch the hub's state, and in
// an unpatched build must not block in Go's own ways. The exceptions are read
// off the hub: an [io.PipeReader], a file, a connection, another HTTP body, and
// the readers of packages bytes and strings.
func Transport(base http.RoundTripper) http.RoundTripper {
	if _, wrapped := base.(transport); wrapped {
		return base
	}
	return transport{base}
}

var errOwnBase = errors.New("monkey: http.DefaultTransport is Transport(nil), which calls itself; use Transport(http.DefaultTransport)")

type transport struct{ base http.RoundTripper }

// next returns the transport that does the work, or nil if that would be t again.
func (t transport) next() http.RoundTripper {
	if t.base != nil {
		return t.base
	}
	if inner, wrapped := http.DefaultTransport.(transport); wrapped {
		return inner.base
	}
	return http.DefaultTransport
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	// The body may be read long after this call's Timeout has ended, so the
	// request has a context of its own, which each call can cancel while it lasts.
	ctx, abandon := context.WithCancelCause(request.Context())
	sent := request.WithContext(ctx)
	handedOver := false
	interrupt := bindBody(sent, abandon)
	response, err := cooperate("HTTP request", interrupt, func() (*http.Response, error) {
		next := t.next()
		if next == nil {
			return nil, errOwnBase
		}
		handedOver = true
		return next.RoundTrip(sent)
	})
	if err != nil || response == nil { // http.Client reports a base that returns neither
		abandon(err)
		if !handedOver && request.Body != nil {
			_ = request.Body.Close() // a RoundTripper must close the body, even on an error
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
		_ = cooperateInCleanup("closing idle HTTP connections", func() error {
			closer.CloseIdleConnections()
			return nil
		})
	}
}

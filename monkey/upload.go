package monkey

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"reflect"
	"strings"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// bindBody makes request's body safe for a transport's goroutines to read, and
// returns how to interrupt the request. Cancelling its context is not enough,
// because a transport waits for a read of the body that is under way.
func bindBody(request *http.Request, abandon context.CancelCauseFunc) (interrupt func(cause error)) {
	body := request.Body
	h := hub.Current()
	ctx := request.Context()
	hasBody := body != nil && body != http.NoBody
	if !hasBody || h == nil {
		return abandon
	}
	if selfContained(body) {
		return func(cause error) {
			abandon(cause)
			_ = body.Close()
		}
	}
	request.Body = &requestBody{body, h, ctx}
	if rewind := request.GetBody; rewind != nil {
		request.GetBody = func() (again io.ReadCloser, err error) {
			failure := h.DoContext(ctx, func() error {
				again, err = rewind()
				return nil
			})
			if failure != nil {
				return nil, failure
			}
			if err != nil || again == nil {
				return again, err
			}
			return &requestBody{again, h, ctx}, nil
		}
	}
	return abandon
}

// The types that io.NopCloser returns, for readers without WriteTo and with it.
var (
	plainNopCloser   = reflect.TypeOf(io.NopCloser(nil))
	writingNopCloser = reflect.TypeOf(io.NopCloser(new(bytes.Reader)))
)

// selfContained reports whether body is known to touch no greenlet's state. Most
// such readers block in Go's own ways, so reading them on the hub would freeze it.
func selfContained(body io.Reader) bool {
	switch body.(type) {
	case nil, *bytes.Buffer, *bytes.Reader, *strings.Reader, *io.PipeReader, *os.File, net.Conn, *responseBody, upgradedBody:
		return true
	}
	kind := reflect.TypeOf(body)
	if kind == plainNopCloser || kind == writingNopCloser {
		inner, _ := reflect.TypeAssert[io.Reader](reflect.ValueOf(body).Field(0))
		return selfContained(inner)
	}
	if kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	return kind.PkgPath() == "net/http" || strings.HasPrefix(kind.PkgPath(), "net/http/")
}

// requestBody brings a transport's reads back onto the hub that sent the request.
type requestBody struct {
	source io.ReadCloser
	hub    *hub.Hub
	ctx    context.Context
}

func (b *requestBody) Read(p []byte) (n int, err error) {
	failure := b.hub.DoContext(b.ctx, func() error {
		n, err = b.source.Read(p)
		return nil
	})
	if failure != nil {
		return 0, failure
	}
	return n, err
}

func (b *requestBody) Close() error {
	closed := false
	err := core.Shield(func() error { // in a patched build, the caller may be the greenlet that gave up
		return b.hub.DoContext(context.Background(), func() error {
			closed = true
			return b.source.Close()
		})
	})
	hubShuttingDown := errors.Is(err, fault.ErrClosed) || fault.IsKill(err)
	if !closed && hubShuttingDown {
		return b.source.Close() // no greenlet is left to close it
	}
	return err
}

package http

import (
	"context"
	"io"
	"runtime"
	"time"
)

// A RoundTripper leaves its I/O to other goroutines, so a greenlet's kill or timeout
// reaches it through a context. The body may be read long after the Timeout that the
// request was made in, so that context is the request's own, and each call can end it.

// greenContext is the context of a request that stands in for original.
type greenContext struct {
	context.Context
	sent, original *Request
}

// greenOriginal returns the request by which the caller knows req.
func greenOriginal(req *Request) *Request {
	if c, ok := req.ctx.(*greenContext); ok && c.sent == req {
		return greenOriginal(c.original)
	}
	return req
}

func send(req *Request, rt RoundTripper, deadline time.Time) (resp *Response, didTimeout func() bool, err error) {
	if _, isTransport := rt.(*Transport); isTransport {
		return sendUnpatched(req, rt, deadline) // its RoundTrip calls greenRoundTrip
	}
	resp, err = greenRoundTrip(req, func(req *Request) (resp *Response, err error) {
		resp, didTimeout, err = sendUnpatched(req, rt, deadline)
		return resp, err
	})
	return resp, didTimeout, err
}

func (t *Transport) greenRoundTrip(req *Request) (*Response, error) {
	return greenRoundTrip(req, t.greenOwnPool().roundTrip)
}

func greenRoundTrip(req *Request, roundTrip func(*Request) (*Response, error)) (*Response, error) {
	if !runtime.GreenSwitches() {
		return roundTrip(req)
	}
	ctx, cancel := context.WithCancelCause(req.Context())
	c := &greenContext{Context: ctx, original: req}
	c.sent = req.WithContext(c)
	resp, err := context.GreenCall(cancel, func() (*Response, error) { return roundTrip(c.sent) })
	if err != nil {
		cancel(err)
		return nil, err
	}
	if resp.Request == c.sent {
		resp.Request = req
	}
	// The connection of a 101 response no longer obeys the context, and its I/O is the caller's own.
	if _, upgraded := resp.Body.(io.Writer); upgraded || resp.Body == NoBody {
		cancel(nil)
	} else {
		hasBody := req.Body != nil && req.Body != NoBody
		resp.Body = &greenBody{ReadCloser: resp.Body, ctx: ctx, cancel: cancel, stream: resp.ProtoMajor > 1, uploads: hasBody}
	}
	return resp, nil
}

// greenGaveUp reports whether the caller's cancellation has ended req. It then does not
// wait for the goroutine that writes it, which may be stuck reading the body.
func greenGaveUp(req *Request) bool {
	return runtime.GreenSwitches() && runtime.GreenCancelled() && req.Context().Err() != nil
}

type greenBody struct {
	io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	stream  bool // it is HTTP/2 or later
	uploads bool // the request has a body
}

func (b *greenBody) Read(p []byte) (n int, err error) {
	ended := false
	read := func() (int, error) {
		n, err := b.ReadCloser.Read(p)
		ended = err == io.EOF
		if ended {
			err = nil // which is no failure for a cancellation to explain
		}
		return n, err
	}
	if runtime.GreenSwitches() {
		n, err = context.GreenCall(b.cancel, read)
	} else {
		n, err = read()
	}
	if !ended {
		return n, err
	}
	b.release()
	return n, io.EOF
}

// release keeps a body that is read to its end, and never closed, from staying in the caller's context.
func (b *greenBody) release() {
	switch {
	case !b.stream:
		b.cancel(nil)
	case b.uploads: // the request may still be on its way
	default:
		context.GreenDetach(b.ctx) // if it had ended, Close would not wait for the connection to fall idle
	}
}

func (b *greenBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

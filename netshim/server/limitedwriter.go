package server

import (
	"bufio"
	"io"
	"net"
	"net/http"

	"github.com/greenhub/greenhub/internal/http/h1"
)

// A limitedWriter stands between a Timeout's handler and a middleware's writer. It keeps back what
// comes too late to reach the client, which the middleware would otherwise record.
type limitedWriter struct{ limit *timeLimit }

// admit is called before each call that would choose status. An error means that the call must not go on.
func (w limitedWriter) admit(status int) error {
	l := w.limit
	if l.timeIsUp() {
		reportsTimeout := status >= http.StatusMultipleChoices
		tooLate := !l.begun.Load() && !reportsTimeout
		if l.answer.Overtaken() || tooLate {
			return h1.Pace(h1.ErrOvertaken)
		}
	}
	if !h1.Interim(status) {
		l.begun.Store(true)
	}
	return nil
}

func (w limitedWriter) Unwrap() http.ResponseWriter { return w.limit.outer }
func (w limitedWriter) Header() http.Header         { return w.limit.outer.Header() }

func (w limitedWriter) WriteHeader(status int) {
	if w.admit(status) == nil {
		w.limit.outer.WriteHeader(status)
	}
}

func (w limitedWriter) Write(p []byte) (int, error) {
	if err := w.admit(http.StatusOK); err != nil {
		return 0, err
	}
	return w.limit.outer.Write(p)
}

func (w limitedWriter) WriteString(s string) (int, error) {
	if err := w.admit(http.StatusOK); err != nil {
		return 0, err
	}
	return io.WriteString(w.limit.outer, s)
}

// ReadFrom begins the response with a plain Write, since r may wait until the time is up.
func (w limitedWriter) ReadFrom(r io.Reader) (int64, error) {
	plain := struct{ io.Writer }{w} // It has no ReadFrom for Copy to call back.
	outer, ok := w.limit.outer.(io.ReaderFrom)
	if !ok {
		return io.Copy(plain, r)
	}
	first, err := io.Copy(plain, io.LimitReader(r, h1.SniffSize))
	if first < h1.SniffSize || err != nil {
		return first, err
	}
	rest, err := outer.ReadFrom(r)
	return first + rest, err
}

func (w limitedWriter) Flush() { _ = w.FlushError() }

// FlushError is the Flush of http.ResponseController.
func (w limitedWriter) FlushError() error {
	if err := w.admit(http.StatusOK); err != nil {
		return err
	}
	return http.NewResponseController(w.limit.outer).Flush()
}

func (w limitedWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return http.NewResponseController(w.limit.outer).Hijack()
}

// WriteHeaderNow is gin's, without which its writer would not send a WebSocket's status before Hijack.
func (w limitedWriter) WriteHeaderNow() {
	outer, ok := w.limit.outer.(interface{ WriteHeaderNow() })
	if ok && w.admit(http.StatusOK) == nil {
		outer.WriteHeaderNow()
	}
}

// CloseNotify is for frameworks that assert http.CloseNotifier.
func (w limitedWriter) CloseNotify() <-chan bool { return w.limit.answer.CloseNotify() }

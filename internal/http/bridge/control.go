package bridge

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/greenhub/greenhub/internal/http/h1"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/transport/offhub"
)

func (w *response) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	var conn net.Conn
	var early []byte // what net/http had read beyond the request
	err := w.inTurn(func() error {
		if w.head.status != 0 {
			if err := w.drain(nil); err != nil {
				return err
			}
		}
		return w.control("Hijack", func(c *http.ResponseController) error {
			raw, buffers, err := c.Hijack()
			if err != nil {
				return err
			}
			early, _ = buffers.Peek(buffers.Reader.Buffered())
			conn = Adopt(raw)
			w.mu.Lock()
			defer w.mu.Unlock()
			w.hijacked = true
			w.broken = http.ErrHijacked
			return nil
		})
	})
	if err != nil {
		return nil, nil, err
	}
	if served := offhub.Served(conn); served != nil {
		served.BatchWrites(false)
	}
	w.answer.Hijacked()
	reader := bufio.NewReaderSize(io.MultiReader(bytes.NewReader(early), conn), max(len(early), 4<<10))
	_, _ = reader.Peek(len(early)) // callers ask Buffered whether they may bypass the reader
	return conn, bufio.NewReadWriter(reader, bufio.NewWriter(conn)), nil
}

func (w *response) SetReadDeadline(t time.Time) error {
	w.lift(&w.reading, t)
	return w.configure(func(c *http.ResponseController) error { return c.SetReadDeadline(t) })
}

func (w *response) SetWriteDeadline(t time.Time) error {
	w.lift(&w.sending, t)
	return w.configure(func(c *http.ResponseController) error { return c.SetWriteDeadline(t) })
}

func (w *response) EnableFullDuplex() error {
	return w.configure((*http.ResponseController).EnableFullDuplex)
}

// lift takes d's limit on progress off the request, whose handler has set a deadline or asked for none.
func (w *response) lift(d *direction, deadline time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.finished {
		d.limit = 0
		d.link.lift(d, deadline)
	}
}

// configure needs no turn, since a deadline must reach a write that is waiting.
func (w *response) configure(call func(*http.ResponseController) error) error {
	w.mu.Lock()
	err := w.control("ResponseController", call)
	w.mu.Unlock()
	return h1.Pace(w.answer.Explain(err))
}

// control runs a call off the hub, and waits for its end even if the caller is cancelled.
// The caller holds mu.
func (w *response) control(reason string, call func(*http.ResponseController) error) error {
	if w.finished {
		return h1.ErrFinished
	}
	if core.Current().InCallback() {
		return fault.ErrCannotBlock
	}
	var own direction
	x := (*exchange)(w)
	launched := x.launch(&own, func() error { return call(http.NewResponseController(w.outer)) })
	_ = core.Shield(func() error { return x.await(&own, reason) }) // cannot fail behind a shield
	return launched.Take().Err
}

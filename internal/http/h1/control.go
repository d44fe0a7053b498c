package h1

import (
	"bufio"
	"net"
	"net/http"
	"time"
)

func (w *response) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	c := w.c
	err := w.inTurn(func() error {
		if w.status != 0 {
			w.commit(nil)
		}
		if err := w.send(); err != nil {
			return err
		}
		w.body.owesContinue.Store(false)
		c.mu.Lock()
		defer c.mu.Unlock()
		w.endBodyRead()
		c.hijacked = true
		c.watcher = nil
		w.err = http.ErrHijacked
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	c.endHangupWatch()
	if c.Served != nil {
		c.Served.BatchWrites(false) // WebSocket libraries write under a native lock.
	}
	if c.stopReadAhead() {
		_, _ = c.in.Peek(c.in.Buffered() + 1) // Callers ask Buffered whether they may bypass the reader.
	}
	_ = c.Conn.SetDeadline(time.Time{}) // If the connection is closed, the next call says so.
	w.ctx.answer.Hijacked()
	c.Owner.SetState(http.StateHijacked)
	return c.Conn, bufio.NewReadWriter(c.in, bufio.NewWriter(c.Conn)), nil
}

// CloseNotify is for frameworks that assert http.CloseNotifier.
func (w *response) CloseNotify() <-chan bool { return w.ctx.closeNotify() }

func (w *response) SetReadDeadline(t time.Time) error {
	return w.configure(func() error { return w.c.reads.impose(w.c.Conn, t) })
}

func (w *response) SetWriteDeadline(t time.Time) error {
	return w.configure(func() error { return w.c.writes.impose(w.c.Conn, t) })
}

func (w *response) EnableFullDuplex() error {
	return w.configure(func() error {
		w.duplex = true
		return nil
	})
}

// configure needs no turn, since a deadline must reach a write that is waiting.
func (w *response) configure(change func() error) error {
	w.c.mu.Lock()
	defer w.c.mu.Unlock()
	if w.gate.Closed() {
		return w.ctx.answer.Explain(ErrFinished)
	}
	return change()
}

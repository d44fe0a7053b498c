package h1

import (
	"io"
	"math"
	"syscall"
	"time"
)

// ReadFrom sends a file without copying it, where it can.
func (w *response) ReadFrom(r io.Reader) (n int64, err error) {
	plain := struct{ io.Writer }{w} // It has no ReadFrom for Copy to call back.
	if socket, ok := w.c.Conn.(io.ReaderFrom); ok {
		n, err = io.Copy(plain, io.LimitReader(r, SniffSize))
		if err != nil || n < SniffSize {
			return n, err
		}
		err = w.inTurn(func() error {
			w.commit(nil)
			sent, err := w.sendFile(socket, r)
			n += sent
			return err
		})
		if err != nil {
			return n, err
		}
	}
	rest, err := io.Copy(plain, r)
	return n + rest, err
}

// sendFile sends as much of r as the declared length allows, or nothing if r is no file.
func (w *response) sendFile(socket io.ReaderFrom, r io.Reader) (sent int64, err error) {
	limited, ok := r.(*io.LimitedReader)
	if !ok {
		limited = &io.LimitedReader{R: r, N: math.MaxInt64}
	}
	file, ok := limited.R.(interface {
		io.ReadSeeker
		syscall.Conn
	})
	sentAsItIs := w.quota.sized && !w.isHead && !w.chunked
	if !ok || !sentAsItIs {
		return 0, nil
	}
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return 0, nil //nolint:nilerr // a pipe is copied instead
	}
	if err := w.flush(); err != nil {
		return 0, err
	}
	err = w.c.writeLimit.Send(func(deadline time.Time) (bool, error) {
		if _, err := file.Seek(start+sent, io.SeekStart); err != nil { // The last try may have read more than it sent.
			return false, err
		}
		w.c.armWrite(deadline)
		allowed := min(limited.N, w.quota.length-w.quota.written)
		n, err := socket.ReadFrom(io.LimitReader(file, allowed))
		sent += n
		limited.N -= n
		w.quota.written += n
		return n > 0, err
	})
	w.c.noteWrite(err)
	w.err = err
	return sent, err
}

package bridge

import (
	"errors"
	"io"
	"net/http"

	"github.com/greenhub/greenhub/internal/http/h1"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// minRead is the least that a call asks for, so that small reads do not each leave the hub.
const minRead = 4 << 10

// A requestBody is the handler's Request.Body. The exchange's lock guards it.
type requestBody struct {
	x *exchange

	begun bool // a read has been started
	ended bool // the trailer has been passed on
}

func (b *requestBody) Read(p []byte) (int, error) {
	if b.x.request.Header["Expect"] != nil {
		b.preventContinue()
	}
	n, err := b.read(p)
	if err != io.EOF { //nolint:errorlint // the end of a stream is never wrapped
		err = b.x.answer.Explain(err)
	}
	return n, h1.Pace(err)
}

// preventContinue passes on a final status, after which net/http sends no 100 Continue.
func (b *requestBody) preventContinue() {
	w := (*response)(b.x)
	w.mu.Lock()
	due := w.head.status != 0 && !w.headSent
	w.mu.Unlock()
	if due {
		_ = w.inTurn(func() error { return w.drain(nil) }) // the next write fails too
	}
}

func (b *requestBody) read(p []byte) (int, error) {
	x := b.x
	x.mu.Lock()
	defer x.mu.Unlock()
	err := x.reading.Enter(x.caller("Request.Body.Read, for another read"), nil)
	if err == nil {
		defer x.reading.Leave()
	}
	for {
		if err == nil {
			err = x.await(&x.reading, "Request.Body.Read")
		}
		switch {
		case x.reading.Closed():
			return 0, http.ErrBodyReadAfterClose
		case err != nil:
			x.stalled.Store(true)
			return 0, err // the call goes on, and keeps what it reads for the next Read
		case x.input.Len() > 0 || len(p) == 0:
			return x.input.Take(p), nil
		case x.input.Err() != nil:
			return 0, b.end(x.input.Err())
		case x.hijacked:
			return 0, http.ErrHijacked
		}
		b.fetch(len(p))
	}
}

// fetch starts a read for about want bytes. The caller holds mu, and no read is under way.
func (b *requestBody) fetch(want int) {
	size := min(max(want, minRead), bufferSize)
	if length := b.x.request.ContentLength; length > 0 {
		size = int(min(int64(size), length))
	}
	if !b.begun { // every HTTP/2 request has a body, and most are never read
		b.x.input.Init(&b.x.mu, b.receive, func(int) { b.x.callEnded(&b.x.reading) })
	}
	b.begun = true
	b.x.calls++
	b.x.input.Fetch(size)
}

// receive reads net/http's body. It runs off the hub.
func (b *requestBody) receive(buf []byte) (n int, err error) {
	defer b.x.keepPanic(&err)
	return b.x.request.Body.Read(buf)
}

// end passes the trailer on if err is the end of the body, and returns err.
func (b *requestBody) end(err error) error {
	if err != io.EOF || b.ended { //nolint:errorlint // the end of a stream is never wrapped
		return err
	}
	b.ended = true
	b.x.stalled.Store(false)
	for name, values := range b.x.request.Trailer {
		if b.x.inner.Trailer == nil {
			b.x.inner.Trailer = http.Header{}
		}
		b.x.inner.Trailer[name] = values // in place, since copies of the request share the map
	}
	return err
}

// discard tries to get to the end of an HTTP/1 body that has been begun, or may have a trailer that is
// wanted, and otherwise gives the connection up. net/http would hold the answer back until the rest came.
func (b *requestBody) discard(forTrailer bool) {
	x := b.x
	x.mu.Lock()
	wanted := b.begun || forTrailer
	readable := !b.ended && !x.reading.Closed() && !x.reading.Taken()
	connectionLost := x.hijacked || x.head.status == http.StatusRequestEntityTooLarge || x.stalled.Load()
	x.mu.Unlock()
	if !wanted || !readable || connectionLost {
		return
	}
	if x.request.ProtoMajor != 1 || x.request.Header["Expect"] != nil {
		return
	}
	_, err := core.Timeout(h1.DiscardTime, false, func() error {
		_, err := io.CopyN(io.Discard, b, h1.MostDiscarded+1)
		return err
	})
	x.stalled.Store(!errors.Is(err, io.EOF))
}

// Close fails waiting and later reads. net/http closes the real body, which may mean reading it.
func (b *requestBody) Close() error {
	b.discard(b.x.request.ContentLength < 0)
	b.x.mu.Lock()
	defer b.x.mu.Unlock()
	b.x.reading.Close()
	return nil
}

package offhub

import (
	"bytes"
	"cmp"

	"github.com/greenhub/greenhub/internal/base/native"
)

// maxIdleBuffer is the largest buffer that a Reader keeps once it is empty.
const maxIdleBuffer = 64 << 10

// A Reader has a goroutine read from a stream, and keeps what arrives until somebody takes it.
type Reader struct {
	call Call[[]byte]
	read func([]byte) (int, error)

	// The goroutine reads into the spare capacity of unread, so nothing may be added to that
	// while the call is busy. Taking from it moves no bytes, and is safe.
	unread bytes.Buffer
	err    error // what follows unread
	crash  error // a panic in read
}

// Init must come before the first Fetch. When a call of read has ended, and its n bytes and its
// error are kept, the goroutine runs ended with mu held. ended may fetch again.
func (r *Reader) Init(mu *native.Mutex, read func([]byte) (int, error), ended func(n int)) {
	r.call.Init(mu, func() { ended(r.keep()) })
	r.read = read
}

// Fetch has a goroutine read once, for at most size bytes. If a read is under way it does nothing,
// and the caller inherits that one.
func (r *Reader) Fetch(size int) {
	if r.Busy() {
		return
	}
	r.unread.Grow(size)
	room := r.unread.AvailableBuffer()[:size]
	r.call.Start(func() ([]byte, error) {
		n, err := r.read(room)
		return room[:n], err
	})
}

// keep adds the outcome of a read to what is unread, and counts its bytes.
func (r *Reader) keep() int {
	result := r.call.Take()
	r.unread.Write(result.Value) // as a rule the bytes are in place already
	r.err = cmp.Or(r.err, result.Err)
	r.crash = cmp.Or(r.crash, result.Crash)
	return len(result.Value)
}

// Busy reports whether a read is under way.
func (r *Reader) Busy() bool { return r.call.Busy() }

// Len counts the bytes that have arrived and have not been taken.
func (r *Reader) Len() int { return r.unread.Len() }

// Ready reports whether there are bytes or an error to take.
func (r *Reader) Ready() bool { return r.Len() > 0 || r.err != nil }

// Take moves as many of the unread bytes as fit into p. If a read has panicked, so does Take.
func (r *Reader) Take(p []byte) int {
	if r.crash != nil {
		panic(r.crash)
	}
	n := copy(p, r.unread.Next(len(p)))
	if r.Len() == 0 && r.unread.Cap() > maxIdleBuffer {
		r.unread = bytes.Buffer{}
	}
	return n
}

// Err returns the error that follows the unread bytes. The first one stays, until SetErr.
func (r *Reader) Err() error { return r.err }

// SetErr replaces the error that follows the unread bytes. An owner that reports each error only
// once clears it with nil.
func (r *Reader) SetErr(err error) { r.err = err }

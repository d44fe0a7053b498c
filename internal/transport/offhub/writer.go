package offhub

import (
	"slices"

	"github.com/greenhub/greenhub/internal/base/native"
)

// A Writer queues copies of its callers' bytes, and has a goroutine write them, one piece at a time.
// It keeps the outcome of a piece until somebody takes it. The owner bounds what it adds.
type Writer struct {
	call Call[int]

	piece  []byte // what the goroutine was given, until its outcome is taken
	queued []byte // what follows, which may lie behind piece in the same array
}

// Init must come before the first Send. When a piece has ended, the goroutine runs ended with mu
// held. ended may take the outcome, and send the next piece.
func (w *Writer) Init(mu *native.Mutex, ended func()) { w.call.Init(mu, ended) }

// Add copies p to the end of the queue.
func (w *Writer) Add(p []byte) { w.queued = append(w.queued, p...) }

// AddString copies s to the end of the queue.
func (w *Writer) AddString(s string) { w.queued = append(w.queued, s...) }

// Queued returns the bytes that no piece has taken yet. They are valid until w next changes.
func (w *Writer) Queued() []byte { return w.queued }

// Len counts the queued bytes, and those of a piece whose outcome has not been taken.
func (w *Writer) Len() int { return len(w.piece) + len(w.queued) }

// Discard empties the queue and lets go of its memory. A piece that is under way goes on.
func (w *Writer) Discard() { w.queued = nil }

// Idle reports whether there is nothing to inherit: no piece is under way, and no outcome is kept.
func (w *Writer) Idle() bool { return w.call.Idle() }

// Busy reports whether a piece is under way.
func (w *Writer) Busy() bool { return w.call.Busy() }

// Send has a goroutine call write once, with at most limit bytes from the front of the queue, or
// with none if that is empty. If w is not idle it does nothing, so no piece overtakes another, and
// no failure is passed over.
func (w *Writer) Send(limit int, write func([]byte) (int, error)) {
	if !w.Idle() {
		return
	}
	size := min(len(w.queued), limit)
	w.piece = w.queued[:size]
	w.queued = w.queued[size:]
	piece := slices.Clip(w.piece) // so that write cannot append into the queue
	w.call.Start(func() (int, error) { return write(piece) })
}

// Err returns the error of the outcome that is kept, if any, and leaves it for Take.
func (w *Writer) Err() error { return w.call.Peek().Err }

// Take returns the outcome that is kept, or a zero one, and forgets it. Its Value counts the bytes
// of the piece that were not written.
func (w *Writer) Take() Result[int] {
	if !w.call.Ready() {
		return Result[int]{}
	}
	result := w.call.Take()
	result.Value = len(w.piece) - max(result.Value, 0)
	if len(w.queued) == 0 {
		w.queued = w.piece[:0] // the next piece can use the same memory
	}
	w.piece = nil
	return result
}

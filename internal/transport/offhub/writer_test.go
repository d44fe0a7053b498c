package offhub_test

import (
	"slices"
	"testing"

	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/transport/offhub"
)

// withWriter runs body with an empty Writer, and with its owner's lock held. settle waits until no
// piece is under way.
func withWriter(t *testing.T, body func(t *testing.T, w *offhub.Writer, settle func())) {
	testkit.Run(t, func(t *testing.T) {
		var o owner
		var w offhub.Writer
		w.Init(&o.mu, o.waiting.WakeAll)
		o.mu.Lock()
		defer o.mu.Unlock()
		body(t, &w, func() { o.await(t, func() bool { return !w.Busy() }) })
	})
}

func TestWriterSendsCopiesInOrderAndInPieces(t *testing.T) {
	withWriter(t, func(t *testing.T, w *offhub.Writer, settle func()) {
		var pieces []string
		proceed := make(chan struct{})
		write := func(p []byte) (int, error) {
			<-proceed
			pieces = append(pieces, string(p))
			return len(p), nil
		}
		data := []byte("abcde")
		w.Add(data)
		clear(data)
		w.Send(3, write)
		w.AddString("fg")
		w.Send(3, write) // the first piece is still under way
		if w.Len() != 7 || string(w.Queued()) != "defg" {
			t.Errorf("Len is %d and Queued %q, want 7 and defg", w.Len(), w.Queued())
		}
		close(proceed)
		for range 3 {
			settle()
			check(t, w.Take().Err)
			w.Send(3, write)
		}
		settle()
		if want := []string{"abc", "def", "g", ""}; !slices.Equal(pieces, want) {
			t.Fatalf("wrote %q, want %q", pieces, want)
		}
	})
}

func TestWriterKeepsAFailureUntilItIsTaken(t *testing.T) {
	withWriter(t, func(t *testing.T, w *offhub.Writer, settle func()) {
		fail := func([]byte) (int, error) { return 1, errBroken }
		w.AddString("abcdef")
		w.Send(4, fail)
		settle()
		w.Send(4, fail)
		if w.Busy() {
			t.Fatal("a piece has started, although nobody has heard of the failure")
		}
		wantError(t, w.Err(), errBroken)
		if got := w.Take(); got != (offhub.Result[int]{Value: 3, Err: errBroken}) {
			t.Fatalf("Take gave %v, want 3 bytes unwritten and the error", got)
		}
		check(t, w.Take().Err)
		w.Discard()
		if !w.Idle() || w.Len() != 0 {
			t.Fatalf("after Discard, Idle is %v and Len %d", w.Idle(), w.Len())
		}
	})
}

package offhub_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/transport/offhub"
)

// withReader runs body with a Reader of read, and with its owner's lock held. settle waits until no
// read is under way.
func withReader(t *testing.T, read func([]byte) (int, error), body func(r *offhub.Reader, settle func())) {
	var o owner
	var r offhub.Reader
	r.Init(&o.mu, read, func(int) { o.waiting.WakeAll() })
	o.mu.Lock()
	defer o.mu.Unlock()
	body(&r, func() { o.await(t, func() bool { return !r.Busy() }) })
}

func TestReaderKeepsOrderWhileItIsTakenFromDuringAFetch(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		want := make([]byte, 1<<20)
		_, _ = rand.NewChaCha8([32]byte{}).Read(want)
		random := rand.New(rand.NewPCG(1, 2))
		withReader(t, bytes.NewReader(want).Read, func(r *offhub.Reader, settle func()) {
			var got []byte
			for r.Err() == nil || r.Len() > 0 {
				before := r.Len()
				size := 1 + random.IntN(1<<random.IntN(18))
				r.Fetch(size)
				r.Fetch(2 * size) // it inherits the first
				buf := make([]byte, random.IntN(1<<random.IntN(19)))
				n := r.Take(buf)
				got = append(got, buf[:n]...)
				settle()
				if arrived := r.Len() + n - before; arrived > size {
					t.Fatalf("a fetch of %d bytes brought %d", size, arrived)
				}
			}
			wantError(t, r.Err(), io.EOF)
			if !bytes.Equal(got, want) {
				t.Fatalf("the %d bytes taken differ from the %d read", len(got), len(want))
			}
		})
	})
}

func TestReaderKeepsItsFirstErrorBehindTheBytes(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		next := errBroken
		read := func(p []byte) (int, error) {
			err := next
			next = io.EOF
			return copy(p, "ab"), err
		}
		withReader(t, read, func(r *offhub.Reader, settle func()) {
			for range 2 {
				r.Fetch(8)
				settle()
			}
			buf := make([]byte, 8)
			if got := string(buf[:r.Take(buf)]); got != "abab" {
				t.Fatalf("took %q, want abab", got)
			}
			wantError(t, r.Err(), errBroken)
			r.SetErr(nil)
			if r.Ready() {
				t.Fatal("the reader is ready with no bytes and no error")
			}
		})
	})
}

func TestReaderRepeatsAPanicInItsCaller(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		withReader(t, func([]byte) (int, error) { panic(errBroken) }, func(r *offhub.Reader, settle func()) {
			r.Fetch(1)
			settle()
			wantPanic(t, errBroken, func() { r.Take(nil) })
		})
	})
}

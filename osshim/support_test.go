//go:build unix

package osshim_test

import (
	"errors"
	"io"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/osshim"
)

// brief limits a wait that nothing else will end.
const brief = 5 * time.Millisecond

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func wantRead(t *testing.T, r io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(r, got); err != nil || string(got) != want {
		t.Fatalf("read %q, %v; want %q", got, err, want)
	}
}

func write(t *testing.T, w io.Writer, text string) {
	t.Helper()
	_, err := io.WriteString(w, text)
	check(t, err)
}

func readByte(r io.Reader) func() error {
	return func() error {
		_, err := r.Read(make([]byte, 1))
		return err
	}
}

// parked spawns fn and returns once it waits.
func parked(t *testing.T, fn func() error) *greenlet.Future[error] {
	t.Helper()
	future := greenlet.Async(func() (error, error) { return fn(), nil })
	check(t, greenlet.WaitIdle())
	if future.Dead() {
		t.Fatalf("the call did not wait: %v", outcome(t, future))
	}
	return future
}

func outcome(t *testing.T, future *greenlet.Future[error]) error {
	t.Helper()
	result, err := future.Get()
	check(t, err)
	return result
}

// blockingPipe is a pipe as a process would inherit it.
func blockingPipe(t *testing.T) (r, w *os.File) {
	t.Helper()
	var ends [2]int
	check(t, syscall.Pipe(ends[:]))
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	r, w = os.NewFile(uintptr(ends[0]), "r"), os.NewFile(uintptr(ends[1]), "w")
	t.Cleanup(func() {
		r.Close()
		w.Close()
	})
	return r, w
}

// eachPipe runs body on a polled pipe and on an inherited one.
func eachPipe(t *testing.T, body func(r, w *osshim.File)) {
	t.Helper()
	r, w, err := osshim.Pipe()
	check(t, err)
	inheritedR, inheritedW := blockingPipe(t)
	for _, ends := range [][2]*osshim.File{{r, w}, {osshim.NewFile(inheritedR), osshim.NewFile(inheritedW)}} {
		body(ends[0], ends[1])
		ends[0].Close()
		ends[1].Close()
	}
}

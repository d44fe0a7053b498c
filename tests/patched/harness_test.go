//go:build linux

package patched

import (
	"errors"
	"net"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/monkey"
)

// moment is a wait that no test depends on being long enough.
const moment = time.Millisecond

func TestMain(m *testing.M) {
	const here = "github.com/greenhub/greenhub/tests/patched."
	goleak.VerifyTestMain(m, goleak.IgnoreTopFunction(here+"stuckForGood"), goleak.IgnoreAnyFunction(here+"stuckOnOwnLock"))
}

// needPatch also ends the process, with every stack, if the test freezes.
func needPatch(t *testing.T) {
	t.Helper()
	if !monkey.Patched() {
		t.Skip("needs a patched build; TestPatched runs it in one")
	}
	watchdog := time.AfterFunc(40*time.Second, func() {
		debug.SetTraceback("all")
		panic(t.Name() + " froze")
	})
	t.Cleanup(func() { watchdog.Stop() })
}

// green runs body as the main greenlet of a hub that must report nothing.
func green(t *testing.T, body func(), opts ...hub.Option) {
	t.Helper()
	needPatch(t)
	run(t, body, opts...)
}

func run(t *testing.T, body func(), opts ...hub.Option) {
	t.Helper()
	strict := hub.WithErrorHandler(func(err error) { t.Error("the hub reported:", err) })
	if err := hub.Run(func() error { body(); return nil }, append([]hub.Option{strict}, opts...)...); err != nil {
		t.Error("Run:", err)
	}
}

// switches reports whether another greenlet ran during fn.
func switches(fn func()) bool {
	ran := false
	go func() { ran = true }()
	fn()
	during := ran
	runtime.Gosched()
	return during
}

// exclusion counts the times that two goroutines were in check together.
type exclusion struct{ inside, overlaps atomic.Int64 }

func (e *exclusion) check() {
	for range 200 {
		if e.inside.Add(1) != 1 {
			e.overlaps.Add(1)
		}
		e.inside.Add(-1)
	}
}

func (e *exclusion) verify(t *testing.T) {
	t.Helper()
	if n := e.overlaps.Load(); n != 0 {
		t.Errorf("two greenlets ran at once %d times", n)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func matches(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got error %v, want %v", got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func listen(t *testing.T) net.Listener {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func connected(t *testing.T) (near, far net.Conn) {
	l := listen(t)
	near, far = must(net.Dial("tcp", l.Addr().String())), must(l.Accept())
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	return near, far
}

func pipe(t *testing.T, blocking bool) (r, w *os.File) {
	r, w, err := os.Pipe()
	check(err)
	t.Cleanup(func() { _, _ = r.Close(), w.Close() })
	if blocking {
		_, _ = r.Fd(), w.Fd()
	}
	return r, w
}

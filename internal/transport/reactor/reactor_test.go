//go:build unix

package reactor

import (
	"errors"
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/greenhub/greenhub/poller"
)

const waitLimit = 20 * time.Second

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// inbox is a Handler that keeps what it is told.
type inbox chan poller.Events

func (in inbox) Ready(_ *Reactor, events poller.Events) { in <- events }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eachBackend(t *testing.T, body func(t *testing.T, r *Reactor)) {
	for _, backend := range poller.Backends() {
		t.Run(backend.String(), func(t *testing.T) {
			r, err := Open(backend)
			must(t, err)
			defer func() { _ = r.Close() }()
			body(t, r)
		})
	}
}

// readable returns a descriptor that has a byte to read.
func readable(t *testing.T) int {
	r, w, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(r.Close(), w.Close())) })
	_, err = w.WriteString("x")
	must(t, err)
	return int(r.Fd())
}

func watch(t *testing.T, register func(int, Handler) (Registration, error), fd int) (Registration, inbox) {
	in := make(inbox, 16)
	g, err := register(fd, in)
	must(t, err)
	must(t, g.Arm(poller.Readable))
	return g, in
}

func fetch(t *testing.T, r *Reactor) {
	for deadline := time.Now().Add(waitLimit); len(r.events) == 0; {
		if time.Now().After(deadline) {
			t.Fatal("no event came")
		}
		must(t, r.Wait(time.Second))
	}
}

func TestStaleEventMissesTheNextOwner(t *testing.T) {
	eachBackend(t, func(t *testing.T, r *Reactor) {
		fd := readable(t)
		old, oldInbox := watch(t, r.Register, fd)
		fetch(t, r)
		old.Unregister()
		next, nextInbox := watch(t, r.Register, fd)
		if next.token == old.token {
			t.Fatalf("token %d was reused", old.token)
		}
		r.Dispatch()
		if len(oldInbox)+len(nextInbox) > 0 {
			t.Fatal("an event fetched before Unregister was delivered")
		}

		old.Unregister() // must leave the next owner alone
		fetch(t, r)
		r.Dispatch()
		if len(oldInbox) != 0 || len(nextInbox) != 1 || r.Len() != 1 {
			t.Errorf("old owner got %d events, next %d, with %d registered; want 0, 1, 1", len(oldInbox), len(nextInbox), r.Len())
		}
	})
}

func TestClosedReactor(t *testing.T) {
	eachBackend(t, func(t *testing.T, r *Reactor) {
		g, in := watch(t, r.Register, readable(t))
		must(t, r.Close())
		g.Unregister()
		r.Interrupt()
		if _, err := r.Register(readable(t), in); !errors.Is(err, ErrClosed) {
			t.Errorf("Register = %v, want ErrClosed", err)
		}
	})
}

func TestSharedReactorLivesOnlyWhileUsed(t *testing.T) {
	for range 50 {
		g, in := watch(t, RegisterShared, readable(t))
		select {
		case <-in:
		case <-time.After(waitLimit):
			t.Fatal("no event came")
		}
		g.Unregister()
		g.Unregister()
	}
	goleak.VerifyNone(t, goleak.IgnoreAnyFunction("testing.(*T).Run"))
}

func TestTableGivesEmptyPagesBack(t *testing.T) {
	var tb table
	var tokens []poller.Token
	for fd := range 3 * slotsPerPage {
		tokens = append(tokens, tb.newToken(fd))
		tb.set(tokens[fd], make(inbox))
	}
	for _, token := range tokens[1:] {
		if !tb.delete(token) || tb.delete(token) {
			t.Fatalf("token %#x was not deleted exactly once", token)
		}
	}
	if tb.len != 1 || tb.get(tokens[0]) == nil || tb.pages[1] != nil || tb.pages[2] != nil {
		t.Errorf("%d handlers are left in pages %v, want one in the first", tb.len, tb.pages)
	}
}

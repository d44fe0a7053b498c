package cancel

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

type key struct{}

func enterRequest(k *Stack, parent context.Context) *Request {
	r := new(Request)
	var entry native.Frame
	k.EnterRequest(r, parent, entry, true)
	return r
}

func wantEnded(t *testing.T, ctx context.Context, err, cause error) {
	t.Helper()
	select {
	case <-ctx.Done():
	case <-time.After(time.Minute):
		t.Fatal("the context has not ended")
	}
	if !errors.Is(ctx.Err(), err) || !errors.Is(context.Cause(ctx), cause) {
		t.Errorf("the context ended with %v for %v, want %v for %v", ctx.Err(), context.Cause(ctx), err, cause)
	}
}

func TestRequestEndsAlikeWheneverItIsFirstLookedAt(t *testing.T) {
	reason := errors.New("a reason")
	ends := map[string]struct {
		end        func(r *Request, endParent context.CancelCauseFunc)
		err, cause error
		cancels    bool
	}{
		"timeout": {func(r *Request, _ context.CancelCauseFunc) { r.Cancel(fault.ErrTimeout) }, context.DeadlineExceeded, fault.ErrTimeout, true},
		"kill":    {func(r *Request, _ context.CancelCauseFunc) { _ = r.stack.Kill(reason) }, context.Canceled, reason, true},
		"parent":  {func(_ *Request, endParent context.CancelCauseFunc) { endParent(reason) }, context.Canceled, reason, false},
		"leave":   {func(r *Request, _ context.CancelCauseFunc) { r.Leave() }, context.Canceled, context.Canceled, false},
	}
	for name, c := range ends {
		for _, when := range []string{"before", "during", "after"} {
			t.Run(name+"/"+when, func(t *testing.T) {
				parent, endParent := context.WithCancelCause(context.WithValue(t.Context(), key{}, "value"))
				defer endParent(nil)
				k, _ := newStack()
				r := enterRequest(k, parent)
				var derived context.Context
				derive := func() {
					ctx, cancel := context.WithCancel(context.WithValue(r, t, nil))
					t.Cleanup(cancel)
					derived = ctx
				}
				var deriving sync.WaitGroup
				switch when {
				case "before":
					derive()
				case "during":
					deriving.Go(derive)
				}
				c.end(r, endParent)
				deriving.Wait()
				if when == "after" {
					if !errors.Is(r.Err(), c.err) {
						t.Errorf("Err = %v with nobody waiting, want %v", r.Err(), c.err)
					}
					derive()
				}
				wantEnded(t, derived, c.err, c.cause)
				wantEnded(t, r, c.err, c.cause)
				if got := derived.Value(key{}); got != "value" {
					t.Errorf("Value = %v, want the parent's", got)
				}
				if k.Check() != c.cancels {
					t.Errorf("the task is cancelled: %v, want %v", k.Check(), c.cancels)
				}
			})
		}
	}
}

func TestTasksContextInARequestHasOnlyTheParentsValues(t *testing.T) {
	parent, endParent := context.WithTimeout(context.WithValue(t.Context(), key{}, "value"), time.Hour)
	k, _ := newStack()
	r := enterRequest(k, parent)
	own := k.Context(false)
	endParent()
	wantEnded(t, r, context.Canceled, context.Canceled)
	_, hasDeadline := own.Deadline()
	if own.Err() != nil || hasDeadline || own.Value(key{}) != "value" {
		t.Errorf("Err = %v, a deadline: %v, Value = %v; want only the value", own.Err(), hasDeadline, own.Value(key{}))
	}
	r.Leave()
	wantEnded(t, own, context.Canceled, context.Canceled)
}

func TestRequestInACancelledScopeHasEnded(t *testing.T) {
	k, _ := newStack()
	_ = k.Kill(fault.ErrTimeout)
	wantEnded(t, enterRequest(k, t.Context()), context.DeadlineExceeded, fault.ErrTimeout)
}

package offhub_test

import (
	"net"
	"runtime"
	"testing"

	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/transport/offhub"
)

// withCall runs body with an idle call, and with its owner's lock held.
func withCall(t *testing.T, body func(t *testing.T, o *owner, call *offhub.Call[int])) {
	testkit.Run(t, func(t *testing.T) {
		var o owner
		var call offhub.Call[int]
		call.Init(&o.mu, o.waiting.WakeAll)
		o.mu.Lock()
		defer o.mu.Unlock()
		body(t, &o, &call)
	})
}

func TestCallIsInheritedUntilItsResultIsTaken(t *testing.T) {
	withCall(t, func(t *testing.T, o *owner, call *offhub.Call[int]) {
		answer := make(chan int, 1)
		second := func() (int, error) { return 2, nil }
		call.Start(func() (int, error) { return <-answer, errBroken })
		call.Start(second)
		if early := call.Take(); !call.Busy() || early.Value != 0 {
			t.Fatalf("before the end, Take gave %v and Busy %v", early, call.Busy())
		}
		answer <- 1
		o.await(t, call.Ready)
		call.Start(second)

		want := offhub.Result[int]{Value: 1, Err: errBroken}
		peeked := call.Peek()
		taken := call.Take()
		if peeked != want || taken != want {
			t.Fatalf("Peek gave %v and Take %v, want %v", peeked, taken, want)
		}
		call.Start(second)
		o.await(t, call.Ready)
		if got := call.Take(); got != (offhub.Result[int]{Value: 2}) {
			t.Fatalf("the next call gave %v, want 2", got)
		}
	})
}

func TestCallRepeatsAPanicInItsCaller(t *testing.T) {
	withCall(t, func(t *testing.T, o *owner, call *offhub.Call[int]) {
		call.Start(func() (int, error) { panic(errBroken) })
		o.await(t, call.Ready)
		wantPanic(t, errBroken, func() { _, _ = call.Take().Get() })
	})
}

func TestCallFailsIfItsGoroutineExits(t *testing.T) {
	withCall(t, func(t *testing.T, o *owner, call *offhub.Call[int]) {
		call.Start(func() (int, error) {
			runtime.Goexit()
			return 0, nil
		})
		o.await(t, call.Ready)
		_, err := call.Take().Get()
		wantError(t, err, net.ErrClosed)
	})
}

package hub

import (
	"context"

	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/sched/world"
)

// Offload runs fn on a plain goroutine and parks only the caller, for code that
// computes or blocks in Go's own ways. fn runs beside the hub's greenlets, so it
// must not touch their state. The caller switches however soon fn returns.
//
// A kill or timeout cancels fn's context; Offload always waits for fn and
// returns what it returned. A caller that is cancelled before fn starts gets
// [ErrKilled] or [ErrTimeout] instead. A panic in fn continues in the caller,
// as a [*PanicError] with fn's stack. See [WithOffloadLimit]. Outside a hub,
// Offload just calls fn.
func Offload[T any](fn func(context.Context) (T, error)) (T, error) {
	if fn == nil {
		panic("hub: Offload needs a function, not nil")
	}
	return world.Offload("Offload", fn)
}

// Recv receives from a Go channel, parking only the caller. ok is false if the
// channel is closed. A value that is ready is taken without switching; otherwise
// a kill or timeout ends the wait with an error, and nothing is received.
func Recv[T any](ch <-chan T) (value T, ok bool, err error) {
	select {
	case value, ok = <-ch:
		return value, ok, nil
	default:
		return awaitRecv(ch)
	}
}

// awaitRecv is apart from Recv so that a ready channel costs no allocation.
func awaitRecv[T any](ch <-chan T) (value T, ok bool, err error) {
	ok, err = wait.Detach("Recv", func(ctx context.Context) (bool, error) {
		select {
		case value, ok = <-ch:
			return ok, nil
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	})
	return value, ok, err
}

// Send sends on a Go channel, parking only the caller. If the channel is ready
// Send does not switch; otherwise a kill or timeout ends the wait with an error,
// and nothing is sent. It panics if the channel is closed.
func Send[T any](ch chan<- T, value T) error {
	select {
	case ch <- value:
		return nil
	default:
		return awaitSend(ch, value)
	}
}

func awaitSend[T any](ch chan<- T, value T) error {
	_, err := wait.Detach("Send", func(ctx context.Context) (struct{}, error) {
		select {
		case ch <- value:
			return struct{}{}, nil
		case <-ctx.Done():
			return struct{}{}, context.Cause(ctx)
		}
	})
	return err
}

package osshim

import (
	"context"
	"io/fs"
	"os"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/sched/core"
)

func offload[T any](call func() (T, error)) (T, error) {
	return hub.Offload(func(context.Context) (T, error) { return call() })
}

// complete is offload for what clean-up needs: it cannot be cancelled, and a
// callback, which cannot park, makes the call itself.
func complete[T any](call func() (T, error)) (T, error) {
	if core.Current().InCallback() {
		return call()
	}
	return shielded(func() (T, error) { return offload(call) })
}

// completeUnlessPipe is complete for a call that opens name. A caller that may
// not wait is refused a named pipe, whose other end might never come.
func completeUnlessPipe[T any](name string, call func() (T, error)) (T, error) {
	refusal := core.Current().Cancelled()
	if core.Current().InCallback() {
		refusal = hub.ErrCannotBlock
	}
	return complete(func() (value T, err error) {
		if refusal != nil {
			if info, err := os.Stat(name); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
				return value, refusal
			}
		}
		return call()
	})
}

func shielded[T any](call func() (T, error)) (value T, err error) {
	err = core.Shield(func() error {
		value, err = call()
		return err
	})
	return value, err
}

package bridge

import (
	"context"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// InScope calls fn with a context that has request's values, and ends when request does or the
// caller is cancelled. fn can cancel the caller, until it returns; the end of request does not.
func InScope(request context.Context, fn func(ctx context.Context, cancel func(error))) {
	_ = core.WithContext(context.WithoutCancel(request), func() error {
		return core.WithCancel(func(cancel func(error)) error {
			ctx, end := context.WithCancelCause(core.Current().Context())
			defer end(nil)
			defer native.AfterContext(request, func() { end(context.Cause(request)) })()
			fn(ctx, cancel)
			return nil
		})
	})
}

package process

import (
	"context"
	"iter"
	"runtime"
	"sync"
)

// InOrder runs the seeds on every core, and yields their results in the seeds' own order. When the
// loop ends it cancels the runs that are under way, and waits for them.
func InOrder[R any](seeds iter.Seq[uint64], run func(ctx context.Context, seed uint64) R) iter.Seq[R] {
	return func(yield func(R) bool) {
		ctx, cancel := context.WithCancel(context.Background())
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel()
		var pending []chan R
		for seed := range seeds {
			result := make(chan R, 1)
			running.Go(func() { result <- run(ctx, seed) })
			pending = append(pending, result)
			if len(pending) < runtime.GOMAXPROCS(0) {
				continue
			}
			if !yield(<-pending[0]) {
				return
			}
			pending = pending[1:]
		}
		for _, result := range pending {
			if !yield(<-result) {
				return
			}
		}
	}
}

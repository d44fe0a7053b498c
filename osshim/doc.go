// Package osshim offers signals, subprocesses, files and descriptor waits that
// park only the calling greenlet.
//
//	err := greenlet.Timeout(time.Second, func() error {
//		return osshim.Command("make", "all").Run() // killed and reaped if late
//	})
//
// A call that goes "through hub.Offload" does not start once its caller is killed
// or timed out, but one that has started runs to its end. Writing a regular file,
// [Stdout] or [Stderr] is never cancelled, so clean-up can save its data.
//
// Outside a hub the calls simply block. They reach the real system even under
// simulation. On Windows, pipes and the console are served by goroutines
// instead of the poller, and [Select] is unsupported.
package osshim

// Package syncshim provides locks, events and queues that park the calling
// greenlet instead of blocking its hub.
//
// Everything here follows the same rules:
//
//   - Waiters are served first come, first served. A permit or an item goes
//     straight to the oldest waiter, so no running greenlet can snatch it.
//   - A call switches only if it must wait. One that need not wait succeeds
//     even after a kill or a timeout, so deferred clean-up works.
//   - A call that must wait fails with [hub.ErrKilled] or [hub.ErrTimeout] when
//     its caller is cancelled, and with [hub.ErrCannotBlock] in a callback. It
//     then has no effect. A waiter that was served first keeps what it was given
//     and returns nil. The Lock and RLock methods ignore cancellation.
//   - Objects belong to no hub: greenlets of several hubs and plain goroutines
//     may share one. A hub that only the outside can wake should say so with
//     [hub.Hub.Hold], or it is reported as deadlocked.
//   - Zero values are ready to use, and must not be copied after first use.
//
// To limit a wait, wrap it in greenlet.Timeout.
package syncshim

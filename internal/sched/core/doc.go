// Package core is the loop behind packages hub and greenlet: tasks, the one way
// to park, cancel scopes, timers and the shutdown. What varies plugs in through
// [Baton], [World] and [Observer].
//
// Whoever holds a hub's baton owns its unguarded state: a running greenlet, the
// loop goroutine, or a greenlet that has just parked and is choosing its successor.
// Everyone else goes through the inbox. A method is for the baton's holder, or
// for the task's own goroutine, unless it says "any goroutine".
//
// A job is a greenlet to resume or a callback to call. A pass runs the jobs that were
// ready when it began. A turn comes between two passes: it polls for timers, I/O and posts
// if that is due, and sleeps if nothing is ready. [Hub.Next] is the place to start reading.
//
// A native wait is one of Go's own, such as a channel operation. An adopted greenlet is
// one that a go statement made. Only the patched build's baton has either.
//
// A greenlet dozes when it waits without a goroutine, as an idle HTTP connection's does.
//
// Locks are taken in the order cancel.Stack's, Task.mu, the timer heap's, Hub.mu. None is held
// across a switch or a call to user code.
package core

// Package core is the loop behind packages hub and greenlet: tasks, the one way
// to park, cancel scopes, timers and the shutdown. What varies plugs in through
// [Baton], [World] and [Observer].
//
// Whoever holds a hub's baton owns its unguarded state: a running greenlet, the
// loop goroutine, or a greenlet that has just parked and is choosing its successor.
// Everyone else goes through the inbox. A method is for the baton's holder, or
// for the task's own goroutine, unless it says "any goroutine".
//
// Locks are taken in the order cancel.Stack's, Task.mu, the timer heap's, Hub.mu. None is held
// across a switch or a call to user code.
package core

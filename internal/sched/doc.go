// Package sched is the engine behind packages hub and greenlet: the loop, the
// batons, timers, cancel scopes and the one way to park.
//
// Whoever holds a hub's baton owns the hub's unguarded state. That is a running
// greenlet, the loop goroutine, or with the channel baton a greenlet that has
// just parked and is choosing its successor. Everyone else reaches the hub
// through its inbox.
//
// Locks are taken in the order probe.gate, Task.mu, timerHeap.mu, Hub.mu. None
// is held across a switch or a call to user code.
package sched

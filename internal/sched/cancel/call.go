package cancel

// Call is a call in progress that no park of its task's would end, and that must therefore
// be told when a scope around it is cancelled.
type Call struct {
	scope    *Scope // the innermost around it
	outer    *Call  // guarded by Stack.mu
	listener Listener
}

// Listener hears of a Call's cancellations.
type Listener interface {
	// ScopeCancelled is called under the stack's lock, from any goroutine.
	ScopeCancelled()
}

// Scope returns the innermost scope around c.
func (c *Call) Scope() *Scope { return c.scope }

// InCall reports, to any goroutine, whether the task is in a Call.
func (k *Stack) InCall() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.calls != nil
}

// Innermost returns the scope that the task is in.
func (k *Stack) Innermost() *Scope { return k.top }

// BeginCall has listener told of each scope around the task that is cancelled, until EndCall.
func (k *Stack) BeginCall(c *Call, listener Listener) {
	k.mu.Lock()
	defer k.mu.Unlock()
	*c = Call{scope: k.top, outer: k.calls, listener: listener}
	k.calls = c
}

// EndCall undoes BeginCall. It may be repeated.
func (k *Stack) EndCall(c *Call) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for link := &k.calls; *link != nil; link = &(*link).outer {
		if *link == c {
			*link = c.outer
			return
		}
	}
}

// tellCalls tells each call inside s that s has just been cancelled. The caller holds k.mu.
func (k *Stack) tellCalls(s *Scope) {
	for c := k.calls; c != nil; c = c.outer {
		if c.scope.base == s.base && c.scope.depth >= s.depth {
			c.listener.ScopeCancelled()
		}
	}
}

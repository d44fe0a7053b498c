package cancel

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
)

// Scope is a stretch of a task's call stack that can be cancelled. A task is
// cancelled while any scope from its innermost out to the nearest shield is.
type Scope struct {
	// Fixed before the scope is entered.
	limit   *Limit          // nil unless it has a deadline
	values  context.Context // for Context's values; watched too if it can be done
	Entry   native.Frame    // the frame of the function that runs code in it; zero for a root or a mere shield
	Shield  bool
	CleanUp bool // the shield is the program's own, not the library's
	watched bool // it counts in Stack.contexts

	delivered int32      // how many calls have failed with cause; owned by the task
	spent     *allowance // nil until needed

	position                       // written only by the task, under Stack.mu
	moved    atomic.Pointer[Stack] // the stack that it is on; nil if it was entered on that one

	// Guarded by Stack.mu.
	cause     error
	since     time.Duration // when cause was set, as the owner's Elapsed
	context   *source       // made on demand
	outermost *Scope        // the outermost cancelled scope that has this one for its base
}

// position is what a scope knows of those around it, so that no call need walk them all.
type position struct {
	parent    *Scope
	base      *Scope // the nearest shield, which may be this scope, or else the root
	valued    *Scope // the nearest scope with values, which may be this one, or nil
	earliest  *Limit // the first limit to expire from here out to base, or nil; the outer wins a tie
	depth     int32
	inCleanUp bool
	left      bool
}

// placeOn puts s directly inside parent. The caller holds the stack's lock.
func (s *Scope) placeOn(parent *Scope) {
	s.position = parent.position
	s.parent = parent
	s.depth++
	s.inCleanUp = s.inCleanUp || s.CleanUp
	if s.Shield {
		s.base = s
		s.earliest = nil
	}
	if s.values != nil {
		s.valued = s
	}
	expiresFirst := s.limit != nil && (s.earliest == nil || s.limit.Deadline.Before(s.earliest.Deadline))
	if expiresFirst {
		s.earliest = s.limit
	}
	if s.cause != nil && !s.withinCancelled() {
		s.base.outermost = s
	}
}

// takeOff undoes placeOn, for the innermost scope.
func (s *Scope) takeOff() {
	if s.base.outermost == s {
		s.base.outermost = nil
	}
	s.left = true
}

// withinCancelled reports whether the cancellation of s, or of a scope around it,
// already reaches s. The caller holds the stack's lock.
func (s *Scope) withinCancelled() bool {
	return s.base.outermost != nil && s.base.outermost.depth <= s.depth
}

// outer returns the next scope whose cancellation reaches s, or nil.
func (s *Scope) outer() *Scope {
	if s.Shield {
		return nil
	}
	return s.parent
}

// eachValued yields the scopes with values whose cancellation reaches s, innermost first.
func (s *Scope) eachValued(yield func(*Scope) bool) {
	for v := s.valued; v != nil && v.base == s.base; v = v.parent.valued {
		if !yield(v) || v.parent == nil {
			return
		}
	}
}

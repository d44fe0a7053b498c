package cancel

import (
	"cmp"
	"slices"
)

// An iter.Pull body runs on its consumer's stack of scopes. While it is suspended its
// own scopes wait on a stack with no owner, and the next consumer may be another task.

// Attach puts the scopes of held, which may be nil, on top of k's. It returns the base for Detach.
func (k *Stack) Attach(held *Stack) (base *Scope) {
	base = k.top
	if held != nil && !held.Empty() {
		k.mu.Lock()
		held.mu.Lock()
		held.move(&held.root, k)
		held.mu.Unlock()
		k.mu.Unlock()
	}
	return base
}

// Detach takes the scopes above base off k, and returns them, or nil if there are none.
func (k *Stack) Detach(base *Scope) (held *Stack) {
	if k.top == base {
		return nil
	}
	held = new(Stack)
	held.Init(noOwner{k.owner})
	k.mu.Lock()
	held.mu.Lock()
	k.move(base, held)
	held.mu.Unlock()
	k.mu.Unlock()
	return held
}

// move puts the scopes above base on top of another stack. The caller holds both locks.
func (k *Stack) move(base *Scope, to *Stack) {
	moving := make([]*Scope, 0, 4) // most bodies have few, which then need no allocation
	for s := k.top; s != base; s = s.parent {
		moving = append(moving, s)
	}
	k.popTo(base)
	for _, s := range slices.Backward(moving) {
		s.moved.Store(to)
		s.placeOn(to.top)
		to.top = s
		if s.watched {
			k.contexts--
			to.contexts++
		}
	}
	k.refresh()
	to.refresh()
}

// home returns the stack that s, which was entered on k, is on now.
func (k *Stack) home(s *Scope) *Stack { return cmp.Or(s.moved.Load(), k) }

// lockHome is home for any goroutine. It locks the result.
func (k *Stack) lockHome(s *Scope) *Stack {
	for {
		home := k.home(s)
		home.mu.Lock()
		if home == k.home(s) {
			return home
		}
		home.mu.Unlock()
	}
}

// noOwner keeps an owner's clock, and cancels nobody.
type noOwner struct{ Owner }

func (noOwner) SetCancelled(bool) {}

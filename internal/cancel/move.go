package cancel

import "cmp"

// An iter.Pull body runs on its consumer's stack of scopes. While it is suspended its
// own scopes wait on a stack with no owner, and the next consumer may be another task.

// Attach puts the scopes of held, which may be nil, on top of k's. It returns the base for Detach.
func (k *Stack) Attach(held *Stack) (base *Scope) {
	if base = k.top; held != nil && !held.Empty() {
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
	var lowest *Scope
	for s := k.top; s != base; s = s.parent {
		s.moved.Store(to)
		if lowest = s; s.values != nil {
			k.contexts--
			to.contexts++
		}
	}
	lowest.parent, to.top, k.top = to.top, k.top, base
	k.refresh()
	to.refresh()
}

// home returns the stack that s, which was entered on k, is on now.
func (k *Stack) home(s *Scope) *Stack { return cmp.Or(s.moved.Load(), k) }

// lockHome is home for any goroutine. It locks the result.
func (k *Stack) lockHome(s *Scope) *Stack {
	for {
		home := k.home(s)
		if home.mu.Lock(); home == k.home(s) {
			return home
		}
		home.mu.Unlock()
	}
}

// noOwner keeps an owner's clock, and cancels nobody.
type noOwner struct{ Owner }

func (noOwner) SetCancelled(bool) {}

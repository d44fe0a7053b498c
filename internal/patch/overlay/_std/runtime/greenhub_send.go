package runtime

import "unsafe"

// A parked sender leaves the address of its value, and the receiver reads it
// later. Other greenlets may have changed a shared variable by then, so what is
// not on the sender's own stack is copied first.

// greenShared reports whether other greenlets could change a value while its sender is parked.
func greenShared(c *hchan, value unsafe.Pointer) bool {
	stack := getg().stack
	hasValue := c != nil && c.elemsize != 0
	onOwnStack := stack.lo <= uintptr(value) && uintptr(value) < stack.hi
	return hasValue && !onOwnStack && greenSwitching() != nil
}

func greenCopy(c *hchan, value unsafe.Pointer) unsafe.Pointer {
	private := newobject(c.elemtype)
	typedmemmove(c.elemtype, private, value)
	return private
}

// greenSend sends a shared value at once, or returns a copy of it to park with.
func greenSend(c *hchan, value unsafe.Pointer, pc uintptr) (private unsafe.Pointer, sent bool) {
	if !greenShared(c, value) {
		return value, false
	}
	if chansend(c, value, false, pc) {
		return nil, true
	}
	return greenCopy(c, value), false
}

// greenSelect does the same for reflect.Select. Select statements copy already.
func greenSelect(cases []runtimeSelect) {
	for i := range cases {
		if c := &cases[i]; c.dir == selectSend && greenShared(c.ch, c.val) {
			c.val = greenCopy(c.ch, c.val)
		}
	}
}

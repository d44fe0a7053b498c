package maps

import (
	"internal/abi"
	"unsafe"
)

// The runtime sets these. The functions are called only once GreenActive is set.
var (
	GreenActive  bool
	GreenOrdered func() bool
	GreenNote    func(typ *abi.Type, key unsafe.Pointer)
	GreenOrder   func(typ *abi.Type, keys unsafe.Pointer, n int)
)

func greenNotePointer(typ *abi.MapType, key unsafe.Pointer) {
	GreenNote(typ.Key, abi.NoEscape(unsafe.Pointer(&key)))
}

// greenListed, as an Iter's dirIdx, says that it walks a list of keys. The compiler
// knows the size of an Iter, so group holds the list, entryOffset its length and
// entryIdx the place in it.
const greenListed = -2

// greenOrder has a simulation choose the order of a new iterator.
func (it *Iter) greenOrder() {
	if it.m.used < 2 || !GreenOrdered() {
		return
	}
	typ := it.typ.Key
	keys := newarray(typ, int(it.m.used))
	n := uintptr(0)
	walk := *it
	for walk.Next(); walk.key != nil; walk.Next() {
		if key := abi.NoEscape(walk.key); !typ.Equal(key, key) {
			return // a NaN could not be looked up again
		}
		typedmemmove(typ, unsafe.Add(keys, n*typ.Size_), walk.key)
		n++
	}
	GreenOrder(typ, keys, int(n))
	it.dirIdx = greenListed
	it.group.data = keys
	it.entryOffset = uint64(n)
	it.entryIdx = 0
}

func (it *Iter) greenNext() {
	for present := false; !present; it.entryIdx++ {
		if it.entryIdx >= it.entryOffset || it.m.used == 0 {
			it.key = nil
			it.elem = nil
			return
		}
		it.key, it.elem, present = it.m.getWithKey(it.typ, unsafe.Add(it.group.data, uintptr(it.entryIdx)*it.typ.Key.Size_))
	}
}

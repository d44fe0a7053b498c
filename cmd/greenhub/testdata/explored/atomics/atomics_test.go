package atomics

import (
	"crypto/subtle"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"
)

func TestLostUpdate(t *testing.T) {
	var n int32
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() { atomic.StoreInt32(&n, atomic.LoadInt32(&n)+1) })
	}
	wg.Wait()
	if n != 2 {
		t.Error("lost an update")
	}
}

func TestSpinner(*testing.T) {
	var done uint64
	time.AfterFunc(time.Millisecond, func() { atomic.AddUint64(&done, 1) })
	for !atomic.CompareAndSwapUint64(&done, 1, 2) {
	}
}

func TestFunctionsKeepTheirMeaning(t *testing.T) {
	or := atomic.OrUintptr
	bits := uintptr(0b110)
	if atomic.AndUintptr(&bits, 0b011) != 0b110 || or(&bits, 1) != 0b010 || atomic.SwapUintptr(&bits, 0) != 0b011 {
		t.Error("wrong bits")
	}
	if subtle.ConstantTimeByteEq(byte(bits), 0) != 1 {
		t.Error("wrong comparison")
	}
	var p unsafe.Pointer
	if !atomic.CompareAndSwapPointer(&p, nil, unsafe.Pointer(t)) || atomic.LoadPointer(&p) != unsafe.Pointer(t) {
		t.Error("wrong pointer")
	}
}

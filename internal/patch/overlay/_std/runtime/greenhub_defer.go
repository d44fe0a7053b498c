package runtime

import (
	"internal/abi"
	"internal/goarch"
	"internal/runtime/sys"
	"unsafe"
)

// GreenFrame is the library's native.Frame. The depth is measured from the base of the
// goroutine's stack, so it still holds after the stack has moved.
type GreenFrame = struct {
	Goroutine uint64
	Depth     uintptr
}

// GreenCurrentFrame returns the frame of its caller.
//
//go:noinline
func GreenCurrentFrame() GreenFrame {
	gp := getg()
	return GreenFrame{gp.goid, gp.stack.hi - sys.GetCallerSP()}
}

// A method would be called through a wrapper, whose frame is not the caller's.
func (greenAPI) CurrentFrameFunc() func() GreenFrame { return GreenCurrentFrame }

func (greenAPI) DefersBetween(mark unsafe.Pointer, inner, outer GreenFrame) bool {
	m := (*greenMark)(mark)
	search := greenDeferSearch{inner: inner, outer: outer}
	systemstack(func() {
		// A goroutine that suspends another, or itself, must be one that can be suspended.
		caller := getg().m.curg
		casGToWaitingForSuspendG(caller, _Grunning, waitReasonGarbageCollectionScan)
		search.walk(m.g.ptr())
		for it := m.iterator; it != nil && !search.over; it = it.outer {
			search.walk(it.consumer.ptr())
		}
		casgstatus(caller, _Gwaiting, _Grunning)
	})
	return search.found
}

// greenDeferSearch looks for a frame that is running a deferred call, strictly between two others.
type greenDeferSearch struct {
	inner, outer GreenFrame
	begun, over  bool
	found        bool
}

// walk goes through the frames of gp, which it suspends so that the collector cannot move them.
func (s *greenDeferSearch) walk(gp *g) {
	suspended := suspendG(gp)
	if suspended.dead {
		return
	}
	var u unwinder
	for u.init(gp, unwindSilentErrors); u.valid() && !s.over; u.next() {
		s.visit(gp, &u.frame)
	}
	resumeG(suspended)
}

func (s *greenDeferSearch) visit(gp *g, frame *stkframe) {
	depth := gp.stack.hi - frame.sp
	if gp.goid == s.inner.Goroutine && depth < s.inner.Depth {
		s.begun = true
	}
	if !s.begun {
		return
	}
	if gp.goid == s.outer.Goroutine && depth <= s.outer.Depth {
		s.over = true
	} else if greenRunsDeferredCall(frame) {
		s.found = true
		s.over = true
	}
}

// greenRunsDeferredCall reports whether the call that frame is making is a deferred one.
func greenRunsDeferredCall(frame *stkframe) bool {
	switch frame.fn.entry() {
	case abi.FuncPCABIInternal(deferreturn), abi.FuncPCABIInternal(gopanic), abi.FuncPCABIInternal(Goexit):
		return true
	}
	return greenRunsOpenCodedDefer(frame)
}

// greenRunsOpenCodedDefer is for a function that makes its deferred calls itself. The compiler
// gives each of its defer statements a slot, nil at first, and a bit. The statement fills the
// slot and sets the bit, which is cleared just before the call. The slots lie in a row, up to
// the top of the frame's variables.
func greenRunsOpenCodedDefer(frame *stkframe) bool {
	info := funcdata(frame.fn, abi.FUNCDATA_OpenCodedDeferInfo)
	if info == nil {
		return false
	}
	bitsOffset, info := readvarintUnsafe(info)
	slotsOffset, _ := readvarintUnsafe(info)
	bits := *(*uint8)(unsafe.Pointer(frame.varp - uintptr(bitsOffset)))
	for slot := frame.varp - uintptr(slotsOffset); slot < frame.varp; slot += goarch.PtrSize {
		filled := *(*uintptr)(unsafe.Pointer(slot)) != 0
		if filled && bits&1 == 0 {
			return true
		}
		bits >>= 1
	}
	return false
}

package runtime

import (
	"internal/abi"
	"unsafe"
)

// Each cleanup and finalizer that a greenlet registers runs as a new greenlet of its hub.

func greenCleanup[S any](cleanup func(S)) func(S) {
	hub := (*greenHub)(GreenHub())
	if hub == nil {
		return cleanup
	}
	return func(arg S) { hub.host.Go(greenJob(func() { cleanup(arg) })) }
}

type greenJob func()

func (j greenJob) Run() { j() }

// greenFinalizer stands in for the funcval of a finalizer.
type greenFinalizer struct {
	funcval // is greenFinalizerTag
	fn      *funcval
	hub     *greenHub

	// Set once it is due.
	argument  [2]unsafe.Pointer // a pointer or an interface
	frameSize uint32
}

func greenFinalizerTag() { throw("greenhub: a finalizer was not unwrapped") }

// greenAddFinalizer runs on the system stack.
func greenAddFinalizer(p unsafe.Pointer, fn *funcval, results uintptr, param *_type, object *ptrtype) bool {
	if m := getg().m.curg.green; m != nil && m.visible() {
		fn = &(&greenFinalizer{funcval: funcval{abi.FuncPCABIInternal(greenFinalizerTag)}, fn: fn, hub: m.hub}).funcval
	}
	return addfinalizer(p, fn, results, param, object)
}

// greenFinalize takes the place of reflectcall, whose frame and registers are soon reused.
func greenFinalize(_ *_type, fn, frame unsafe.Pointer, size, _, _ uint32, registers *abi.RegArgs) {
	if (*funcval)(fn).fn != abi.FuncPCABIInternal(greenFinalizerTag) {
		reflectcall(nil, fn, frame, size, size, size, registers)
		return
	}
	f := (*greenFinalizer)(fn)
	f.argument = *greenArgument(frame, registers)
	f.frameSize = size
	f.hub.host.Go(f)
}

func (f *greenFinalizer) Run() {
	var registers abi.RegArgs
	frame := mallocgc(uintptr(f.frameSize), nil, true)
	*greenArgument(frame, &registers) = f.argument
	reflectcall(nil, unsafe.Pointer(f.fn), frame, f.frameSize, f.frameSize, f.frameSize, &registers)
	KeepAlive(f) // the collector sees neither the frame nor the registers
}

func greenArgument(frame unsafe.Pointer, registers *abi.RegArgs) *[2]unsafe.Pointer {
	if intArgRegs > 0 {
		frame = unsafe.Pointer(&registers.Ints)
	}
	return (*[2]unsafe.Pointer)(frame)
}

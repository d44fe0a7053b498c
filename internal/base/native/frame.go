package native

// Frame is a place on a goroutine's stack. The zero Frame lies outside all others.
// It is an alias so that the patched runtime can declare the same type.
type Frame = struct {
	Goroutine uint64
	Depth     uintptr
}

// CurrentFrame returns the frame of its caller, or in an ordinary build the zero Frame.
var CurrentFrame = findCurrentFrame()

func findCurrentFrame() func() Frame {
	if Patch == nil {
		return func() Frame { return Frame{} }
	}
	return Patch.CurrentFrameFunc()
}

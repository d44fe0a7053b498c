package bridge

import (
	"slices"
	"testing"
)

func TestGoAwayIsFoundHoweverTheWritesAreCut(t *testing.T) {
	goAway := []byte{0, 0, 8, goAwayType, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0}
	emptySettings := []byte{0, 0, 0, 4, 1, 0, 0, 0, 0}
	dataHeader := []byte{0, 1, 16, 0, 0, 0, 0, 0, 1}
	lookalikes := slices.Repeat(goAway, 16) // the payload of that frame
	wire := slices.Concat(emptySettings, dataHeader, lookalikes, goAway)
	for size := 1; size <= len(wire); size++ {
		var f frames
		passed := 0
		for piece := range slices.Chunk(wire, size) {
			passed += len(piece)
			if got := f.follow(piece); got != (passed == len(wire)) {
				t.Fatalf("in pieces of %d, follow gave %v after %d of %d bytes", size, got, passed, len(wire))
			}
		}
	}
}

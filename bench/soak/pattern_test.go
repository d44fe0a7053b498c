package main

import (
	"slices"
	"testing"
)

func TestPatternVerifiesInAnyPieces(t *testing.T) {
	sender, receiver := pattern{key: 1}, pattern{key: 1}
	for size := range 40 {
		message := sender.peek(size)
		sender.offset += size
		for piece := range slices.Chunk(message, 1+size%19) {
			if err := receiver.verify(piece); err != nil {
				t.Fatal(err)
			}
		}
	}
	if receiver != sender {
		t.Errorf("the receiver is at %d and the sender at %d", receiver.offset, sender.offset)
	}
}

func TestPatternRejectsMisplacedBytes(t *testing.T) {
	right := (&pattern{key: 1}).peek(64)
	for name, got := range map[string][]byte{
		"a lost byte":          slices.Concat(right[:20], right[21:]),
		"a lost word":          slices.Concat(right[:16], right[24:]),
		"a repeated byte":      slices.Concat(right[:21], right[20:]),
		"another connection's": (&pattern{key: 2}).peek(64),
	} {
		if (&pattern{key: 1}).verify(got) == nil {
			t.Errorf("accepted %s", name)
		}
	}
}

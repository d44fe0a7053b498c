package process

import (
	"math"
	"slices"
	"testing"
)

func TestCoverageIsAddedUp(t *testing.T) {
	seed := coverage{Functions: map[int][]uint32{1: {3, 1, 7, 1, 0, 1}}, Packages: []string{"b", "a"}}
	for _, c := range []struct {
		mode      string
		own, want []uint32
	}{
		{"set", []uint32{0, 0, 0, 0, 0, 0, 0}, []uint32{0, 3, 2, 7, 1, 0, 1}},
		{"set", []uint32{0, 3, 2, 7, 1, 1, 0}, []uint32{0, 3, 2, 7, 1, 1, 1}},
		{"count", []uint32{0, 3, 2, 7, 5, 5, math.MaxUint32}, []uint32{0, 3, 2, 7, 6, 5, math.MaxUint32}},
	} {
		seed.addTo(c.own, []string{"a", "b"}, c.mode)
		if !slices.Equal(c.own, c.want) {
			t.Errorf("mode %s: got %v, want %v", c.mode, c.own, c.want)
		}
	}
}

package process

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/greenhub/greenhub/internal/base/native"
)

// Under -cover each function has an array among the binary's counters, which is zero until its first
// call. These are the indexes in it. The last is that of the first block's count.
const (
	blocksIndex = iota
	packageIndex
	functionIndex
	countsIndex
)

// coverage is what a seed's process has run. The process that started it is of the same binary, and
// adds it to its own counters, so package testing reports the sum, and no seed leaves a file.
type coverage struct {
	Functions map[int][]uint32 // the arrays, by where they begin
	Packages  []string         // in the order that numbers them, from 1, which is that of initialisation
}

//go:norace
func ownCoverage() coverage {
	if testing.CoverMode() == "" {
		return coverage{}
	}
	counters, packages := native.PatchSimulator().Coverage()
	c := coverage{Functions: map[int][]uint32{}, Packages: packages}
	for at := 0; at < len(counters); {
		blocks := int(counters[at+blocksIndex])
		if blocks == 0 {
			at++
			continue
		}
		array := make([]uint32, countsIndex+blocks)
		for i := range array { // The race detector would see a call of copy.
			array[i] = counters[at+i]
		}
		c.Functions[at] = array
		at += len(array)
	}
	return c
}

// merging is held to add to this process's counters. Its other tests may count meanwhile.
var merging sync.Mutex

func (c coverage) addToOwn() {
	if len(c.Functions) > 0 {
		counters, packages := native.PatchSimulator().Coverage()
		merging.Lock()
		defer merging.Unlock()
		c.addTo(counters, packages, testing.CoverMode())
	}
}

func (c coverage) addTo(counters []uint32, packages []string, mode string) {
	limit := uint32(math.MaxUint32)
	if mode == "set" {
		limit = 1
	}
	for at, array := range c.Functions {
		own := counters[at:]
		number := array[packageIndex]
		if int32(number) > 0 { // the runtime's packages have fixed negative ones
			number = uint32(slices.Index(packages, c.Packages[number-1]) + 1)
		}
		atomic.StoreUint32(&own[blocksIndex], array[blocksIndex])
		atomic.StoreUint32(&own[packageIndex], number)
		atomic.StoreUint32(&own[functionIndex], array[functionIndex])
		for i := countsIndex; i < len(array); i++ {
			room := limit - atomic.LoadUint32(&own[i])
			atomic.AddUint32(&own[i], min(array[i], room))
		}
	}
}

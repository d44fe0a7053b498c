package runtime

import (
	"internal/coverage/rtcov"
	"unsafe"
)

// A seed's process hands its counters of coverage to the process that started it, and writes no files.

// GreenSeedProcess reports whether this is such a process.
func GreenSeedProcess() bool { return greenSeedProcess() }

func (greenAPI) Coverage() (counters []uint32, packages []string) {
	for _, p := range rtcov.Meta.List {
		packages = append(packages, p.PkgPath)
	}
	m := &firstmoduledata
	return unsafe.Slice((*uint32)(unsafe.Pointer(m.covctrs)), (m.ecovctrs-m.covctrs)/4), packages
}

// greenCountsCoverage reports whether object is such a counter. Those get no points, so that a seed
// means the same run with -cover and without.
func greenCountsCoverage(object uintptr) bool {
	return firstmoduledata.covctrs <= object && object < firstmoduledata.ecovctrs
}

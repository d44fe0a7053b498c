package runtime

import (
	"maps"
	"unsafe"
	"weak"
)

// leastRecent is how many objects serials may always keep alive. No number depends on it.
const leastRecent = 1024

// serials numbers objects in the order in which they are added. An object keeps its number
// for as long as it lives, and a later one at its address has none.
type serials struct {
	recent map[unsafe.Pointer]int // a weak pointer is slow to make, and a short run needs none
	older  map[uintptr]weakSerial
	last   int
	// sweepAt is the size at which older next loses its dead. It doubles, so that frequent restarts stay cheap.
	sweepAt int
}

type weakSerial struct {
	object weak.Pointer[byte]
	serial int
}

func newSerials() serials {
	return serials{recent: map[unsafe.Pointer]int{}, older: map[uintptr]weakSerial{}}
}

// of returns the number of object, or zero.
func (s *serials) of(object unsafe.Pointer) int {
	if serial, found := s.recent[object]; found {
		return serial
	}
	if older, found := s.older[uintptr(object)]; found && older.object.Value() != nil {
		return older.serial
	}
	return 0
}

func (s *serials) add(object unsafe.Pointer) {
	if len(s.recent) >= max(leastRecent, len(s.older)) {
		s.loosen()
	}
	s.last++
	s.recent[object] = s.last
}

// loosen lets the collector have every object that nothing else keeps.
func (s *serials) loosen() {
	if len(s.older) >= s.sweepAt {
		maps.DeleteFunc(s.older, func(_ uintptr, older weakSerial) bool { return older.object.Value() == nil })
		s.sweepAt = 2 * len(s.older)
	}
	for object, serial := range s.recent {
		s.older[uintptr(object)] = weakSerial{weak.Make((*byte)(object)), serial}
	}
	clear(s.recent)
}

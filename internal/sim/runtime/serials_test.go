package runtime

import (
	goruntime "runtime"
	"testing"
	"unsafe"
)

func TestSerialsLastAsLongAsTheirObjects(t *testing.T) {
	type object [8]uintptr
	s := newSerials()
	kept := new(object)
	s.add(unsafe.Pointer(kept))
	for range 20 {
		for range leastRecent {
			fresh := unsafe.Pointer(new(object))
			if serial := s.of(fresh); serial != 0 {
				t.Fatalf("a new object has the number %d", serial)
			}
			s.add(fresh)
		}
		goruntime.GC()
	}
	if serial := s.of(unsafe.Pointer(kept)); serial != 1 {
		t.Errorf("the first object has the number %d", serial)
	}
	if entries := len(s.recent) + len(s.older); entries > 8*leastRecent {
		t.Errorf("%d entries are left of %d", entries, s.last)
	}
}

func TestLooseningDoesNotVisitEverySerialEachTime(t *testing.T) {
	s := newSerials()
	kept := make([][8]uintptr, 100)
	for i := range kept {
		s.add(unsafe.Pointer(&kept[i]))
	}
	s.loosen()
	s.loosen()
	const dead = 1 // no object has this address, and a sweep would remove it
	s.older[dead] = weakSerial{}
	s.loosen()
	if _, left := s.older[dead]; !left {
		t.Error("it swept again after one more entry")
	}
	goruntime.KeepAlive(kept)
}

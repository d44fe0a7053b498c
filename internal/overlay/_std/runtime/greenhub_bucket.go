package runtime

import "unsafe"

// Libraries pad their structures to the size of Go's locks, so the patch cannot add to
// that. It takes over the words of their semaphores, and keeps what a contended lock
// needs, those semaphores included, in a table by address.

const greenBucketBits = 10

type greenBucket struct {
	lock       mutex
	lines      *greenLine
	semaphores *GreenSemaphore
	spare      *GreenSemaphore
}

var greenBuckets [1 << greenBucketBits]greenBucket

func greenHash(p unsafe.Pointer) uint32 {
	return uint32(uintptr(p)>>2) * 0x9e3779b1 >> (32 - greenBucketBits)
}

// GreenSemaphore stands in for the semaphore at an address, while that is in use.
type GreenSemaphore struct {
	Count   uint32
	pins    int32
	address unsafe.Pointer
	next    *GreenSemaphore
}

// GreenPinSemaphore returns the semaphore for an address, until Unpin.
func GreenPinSemaphore(address unsafe.Pointer) *GreenSemaphore {
	b := &greenBuckets[greenHash(address)]
	lock(&b.lock)
	s := b.semaphores
	for s != nil && s.address != address {
		s = s.next
	}
	if s == nil {
		if s, b.spare = b.spare, nil; s == nil {
			s = new(GreenSemaphore)
		}
		s.address, s.next, b.semaphores = address, b.semaphores, s
	}
	s.pins++
	unlock(&b.lock)
	return s
}

// Unpin forgets s, unless someone else has it or it holds a release for one who will.
func (s *GreenSemaphore) Unpin() {
	b := &greenBuckets[greenHash(s.address)]
	lock(&b.lock)
	if s.pins--; s.pins == 0 && s.Count == 0 {
		link := &b.semaphores
		for *link != s {
			link = &(*link).next
		}
		*link, b.spare = s.next, s
		s.address, s.next = nil, nil
	}
	unlock(&b.lock)
}

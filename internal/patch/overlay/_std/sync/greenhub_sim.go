package sync

import (
	"runtime"
	"unsafe"
)

// greenFree returns p's free list for this life of the caller's host. What the real one holds depends on
// the collector, and on earlier runs. In a strict hub the list is always empty, since a value that
// passed through it would order goroutines that only chance to share it, as those that print do.
func (p *Pool) greenFree() *[]any {
	if runtime.GreenStrict() {
		return new([]any)
	}
	free := runtime.GreenLocalVariable(unsafe.Pointer(p))
	if *free == nil {
		*free = new([]any)
	}
	return (*free).(*[]any)
}

func (p *Pool) greenPut(x any) {
	if free := p.greenFree(); x != nil {
		*free = append(*free, x)
	}
}

func (p *Pool) greenGet() (x any) {
	free := p.greenFree()
	if last := len(*free) - 1; last >= 0 {
		x = (*free)[last]
		(*free)[last] = nil
		*free = (*free)[:last]
	} else if p.New != nil {
		x = p.New()
	}
	return x
}

// greenRange goes in the order that the simulation gives a built-in map.
func (m *Map) greenRange(f func(key, value any) bool) {
	keys := map[any]bool{}
	for key := range m.m.All() {
		keys[key] = true
	}
	for key := range keys {
		if value, ok := m.Load(key); ok && !f(key, value) {
			return
		}
	}
}

package inspect

import (
	"slices"

	"github.com/greenhub/greenhub/internal/base/native"
)

// lockGraph is who waits for which of Go's locks, in the whole process, and who holds those.
// Only a patched runtime knows, so elsewhere it is empty.
type lockGraph struct {
	waits   map[int64]lockWait  // by goroutine
	holders map[uintptr][]int64 // by lock
}

type lockWait struct {
	lock   uintptr
	serial uint32 // tells one wait of a goroutine from its next
}

func readLockGraph() lockGraph {
	g := lockGraph{waits: map[int64]lockWait{}, holders: map[uintptr][]int64{}}
	if native.Patch == nil {
		return g
	}
	waits := func(goroutine int64, lock uintptr, serial uint32) {
		g.waits[goroutine] = lockWait{lock, serial}
	}
	holds := func(goroutine int64, lock uintptr) {
		g.holders[lock] = append(g.holders[lock], goroutine)
	}
	native.Patch.Locks(waits, holds)
	for lock, holders := range g.holders {
		slices.Sort(holders)
		g.holders[lock] = slices.Compact(holders)
	}
	return g
}

// since returns g without the waits that began after an earlier graph was read.
func (g lockGraph) since(earlier lockGraph) lockGraph {
	lasting := map[int64]lockWait{}
	for goroutine, wait := range g.waits {
		if earlier.waits[goroutine] == wait {
			lasting[goroutine] = wait
		}
	}
	return lockGraph{waits: lasting, holders: g.holders}
}

// blocker returns the goroutine that waiter is held up by, directly or through
// other waits, and which itself waits for no lock.
func (g lockGraph) blocker(waiter int64) (goroutine int64, found bool) {
	goroutine = waiter
	for range len(g.waits) + 1 {
		wait, waiting := g.waits[goroutine]
		if !waiting {
			return goroutine, goroutine != waiter
		}
		holders := g.holders[wait.lock]
		if len(holders) == 0 {
			break
		}
		goroutine = holders[0]
	}
	return 0, false
}

// cycles returns the cycles that hold up the given goroutines. In each, a goroutine waits
// for a lock of the next, and the last for one of the first. None is in two of them.
func (g lockGraph) cycles(goroutines []int64) [][]int64 {
	search := cycleSearch{graph: g, onPath: map[uintptr]int{}, searched: map[uintptr]bool{}}
	for _, goroutine := range goroutines {
		search.visit(goroutine)
	}
	return search.found
}

// cycleSearch goes depth first, and through each lock once.
type cycleSearch struct {
	graph    lockGraph
	path     []int64
	onPath   map[uintptr]int // for each lock, where in path its holder stands
	searched map[uintptr]bool
	found    [][]int64
}

// visit reports whether it found a cycle.
func (s *cycleSearch) visit(goroutine int64) bool {
	wait, waiting := s.graph.waits[goroutine]
	if !waiting || s.searched[wait.lock] {
		return false
	}
	s.path = append(s.path, goroutine)
	defer func() { s.path = s.path[:len(s.path)-1] }()
	if start, again := s.onPath[wait.lock]; again {
		s.found = append(s.found, slices.Clone(s.path[start:]))
		return true
	}
	s.onPath[wait.lock] = len(s.path)
	found := slices.ContainsFunc(s.graph.holders[wait.lock], s.visit)
	delete(s.onPath, wait.lock)
	s.searched[wait.lock] = true
	return found
}

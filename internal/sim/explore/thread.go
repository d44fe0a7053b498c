package explore

import (
	"math"

	"github.com/greenhub/greenhub/internal/base/ring"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// pointStride leaves numbers free between a goroutine's points, for its waits. So a point keeps its
// number whether or not the operations before it had to wait.
const pointStride = 4

// A thread is what an Explorer knows of a goroutine.
type thread struct {
	task  *core.Task
	label string

	// Its name follows from its parent's, and from how many that had started before. Unlike its
	// number in the hub, it stays the same in a run whose goroutines take their turns differently.
	name              uint32
	moment            uint32 // the number of its latest
	chances, children uint32

	site   Site    // of its latest point
	object uintptr // of the operation there

	ready      bool
	readySince int

	priority float64 // zero until a strategy needs one
}

func (th *thread) passPoint() { th.moment += pointStride - th.moment%pointStride }

// A Labeller names a goroutine for a reader. last is where the goroutine that ran last is.
type Labeller func(t *core.Task, last Site) string

// threads names the goroutines of a run.
type threads struct {
	byTask map[*core.Task]*thread
	names  map[uint32]bool
	label  Labeller
	clock  thread // the parent of the goroutines that timers start
}

func newThreads(label Labeller) threads {
	const rootName, clockName = 0, math.MaxUint32
	names := map[uint32]bool{rootName: true, clockName: true}
	return threads{byTask: map[*core.Task]*thread{}, names: names, label: label, clock: thread{name: clockName}}
}

// of returns t's thread. If t is new, it is taken for a child of last.
func (s *threads) of(t *core.Task, last *thread) *thread {
	if known := s.byTask[t]; known != nil {
		return known
	}
	last.children++
	name := scramble(last.name) + last.children
	for s.names[name] {
		name = scramble(name) + 1
	}
	s.names[name] = true
	s.byTask[t] = &thread{task: t, name: name, label: s.label(t, last.site)}
	return s.byTask[t]
}

// meetNewest names the goroutine that running may just have started. In a crowd it would not be a
// candidate until long after, when another had run.
func (s *threads) meetNewest(ready *ring.Queue[core.Job], running *thread) {
	if ready.Len() <= window {
		return
	}
	if t := ready.At(ready.Len() - 1).Task; t != nil {
		s.of(t, running)
	}
}

func (s *threads) forgetIfEnded(th *thread) {
	if th.task != nil && th.task.Dead() {
		delete(s.byTask, th.task)
	}
}

// scramble sends neighbouring numbers far apart.
func scramble(n uint32) uint32 {
	const goldenRatio = 0x9e3779b9
	n *= goldenRatio
	return n ^ n>>16
}

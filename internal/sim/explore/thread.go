package explore

import "github.com/greenhub/greenhub/internal/sched/core"

// A thread is what an Explorer knows of a goroutine.
type thread struct {
	task  *core.Task
	label string

	// Its name follows from its parent's, and from how many that had started before. Unlike its
	// number in the hub, it stays the same in a run whose goroutines take their turns differently.
	name                       uint32
	moments, chances, children uint32

	site   Site    // of its latest point
	object uintptr // of the operation there

	ready      bool
	readySince int

	priority float64 // zero until a strategy needs one
}

// A Labeller names a goroutine for a reader. last is where the goroutine that ran last is.
type Labeller func(t *core.Task, last Site) string

// threads names the goroutines of a run.
type threads struct {
	byTask map[*core.Task]*thread
	names  map[uint32]bool
	label  Labeller
}

func newThreads(label Labeller) threads {
	return threads{byTask: map[*core.Task]*thread{}, names: map[uint32]bool{0: true}, label: label}
}

// of returns t's thread. If t is new, it is taken for a child of the goroutine that ran last.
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

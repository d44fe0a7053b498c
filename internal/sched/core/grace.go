package core

import (
	"slices"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
)

// grace is the real time that one task has to end in. It runs from the task's own
// kill, so that waiting for its turn costs it nothing.
type grace struct {
	task  *Task
	start time.Time
}

// graces is the grace periods of a shutdown. It is guarded by Hub.mu. Holding that lock
// also makes time.Now give the real time, even in a simulation.
type graces struct {
	running []grace   // oldest first
	latest  time.Time // the last start, which bounds callbacks and the tasks that have no grace
}

func (g *graces) start(t *Task) {
	g.latest = time.Now()
	g.running = append(g.running, grace{t, g.latest})
}

// restart begins every grace afresh.
func (g *graces) restart() {
	g.latest = time.Now()
	for i := range g.running {
		g.running[i].start = g.latest
	}
}

// oldest returns the start of the first grace that can still run out.
func (g *graces) oldest() time.Time {
	for len(g.running) > 0 && g.running[0].task.Dead() {
		g.running = g.running[1:]
	}
	if len(g.running) == 0 {
		return g.latest
	}
	return g.running[0].start
}

// awaitLoop waits for the loop to be done, and reports false if a grace runs out first.
func (h *Hub) awaitLoop() bool {
	s := &h.shutdown
	for {
		h.mu.Lock()
		left := h.config.Grace - time.Since(s.graces.oldest())
		h.mu.Unlock()
		if left <= 0 {
			return s.done.Closed()
		}
		if s.done.Await(left) {
			return true
		}
	}
}

// awaitGraces waits until each task that has a grace has ended or outlived it.
func (h *Hub) awaitGraces() {
	h.mu.Lock()
	running := slices.Clone(h.shutdown.graces.running)
	h.mu.Unlock()
	for _, g := range running {
		ended := make(native.Signal)
		watch := g.task.OnEnd(func(*Task) { close(ended) })
		if watch != nil {
			ended.Await(h.config.Grace - time.Since(g.start))
		}
	}
}

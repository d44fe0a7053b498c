//go:build unix

package pollfd

import "github.com/greenhub/greenhub/internal/sched/core"

// mayDoze reports whether t, which has dir's turn, may wait for an edge without its goroutine.
func (fd *FD) mayDoze(t *core.Task, dir Direction) bool {
	return dir == Read && t.MayDoze() && fd.sides[Read].Len() == 1
}

// doze ends a Read that would have parked. It gives up the turn, since the caller may never
// repeat the Read, and yet whatever would have ended the park ends the doze.
func (fd *FD) doze(t *core.Task) error {
	fd.sides[Read].Leave()
	w, deadline := fd.beginPark(t, Read)
	return w.Doze(readReason, deadline)
}

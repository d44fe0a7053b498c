package wait

import (
	"bytes"
	"sync/atomic"

	"github.com/greenhub/greenhub/internal/sched/core"
)

// mostPromptWrites is how many Writes in a row to one prompt connection keep the baton. It is
// more than the messages in a 4 KiB read, which a server may broadcast under one lock.
const mostPromptWrites = 1024

// The values of Pacer.mode.
const (
	ordinary = iota
	batched
	prompt
)

// A Pacer decides when a socket's Write switches although the system has room. The
// zero value counts a Write towards its greenlet's run, as [core.Task.EndWrite] says.
//
// The writer of a prompt connection may hold a native lock that the reader takes, as
// WebSocket libraries do. So its Writes are counted by connection, and while one of
// them gives way, no Read of that hub returns data.
type Pacer struct {
	mode      atomic.Uint32
	streak    atomic.Uint64            // a core.Streak of prompt Writes
	givingWay atomic.Pointer[core.Hub] // where a prompt Write is doing so
}

// BatchWrites makes the connection a batched one, or else a prompt one.
func (p *Pacer) BatchWrites(on bool) {
	if on {
		p.mode.Store(batched)
	} else {
		p.mode.Store(prompt)
	}
}

// Batched reports whether a Write may park until its hub sends a batch.
func (p *Pacer) Batched() bool { return p.mode.Load() == batched }

// Prompt reports whether batching has been turned off.
func (p *Pacer) Prompt() bool { return p.mode.Load() == prompt }

// Begin starts a socket call, which writes or does not, and returns the cancellation that fails it.
func (p *Pacer) Begin(t *core.Task, writes bool) error {
	if writes {
		return p.BeginWrite(t)
	}
	return t.BeginIO()
}

// BeginWrite returns the cancellation that fails t's Write.
func (p *Pacer) BeginWrite(t *core.Task) error {
	if p.Prompt() && t.Cancelled() == nil { // this reads the clock, as timers seldom fire during a run of Writes
		return nil
	}
	return t.Checkpoint()
}

// EndWrite follows each Write, failed or not, and may give way. The caller holds no lock.
func (p *Pacer) EndWrite(t *core.Task) {
	if !p.Prompt() || !t.IsGreenlet() {
		t.EndWrite()
		return
	}
	t.CountIO() // if its Writes answer Reads, the next of those gives way instead
	streak := core.Streak(p.streak.Load()).Extend(t.Hub())
	p.streak.Store(uint64(streak))
	if streak.Len() > mostPromptWrites {
		p.givingWay.Store(t.Hub())
		t.GiveWay()
		p.givingWay.Store(nil)
	}
}

// EndRead follows a Read that is to return data, and waits while a prompt Write is giving
// way. The caller holds no lock.
func (p *Pacer) EndRead(t *core.Task, data []byte) {
	if len(data) == 0 || !p.holdsBack(t) {
		return
	}
	saved := bytes.Clone(data) // greenlets may share a buffer
	for p.holdsBack(t) {
		t.GiveWay()
	}
	copy(data, saved)
}

func (p *Pacer) holdsBack(t *core.Task) bool {
	return t.IsGreenlet() && p.givingWay.Load() == t.Hub()
}

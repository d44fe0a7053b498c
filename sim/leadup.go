package sim

import (
	"cmp"
	"slices"

	"github.com/greenhub/greenhub/internal/base/ring"
)

// How many of the latest events of each kind a failure shows, in a run that has had a fault.
const (
	faultsShown  = 30
	lossesShown  = 40
	linesShown   = 15 // of the programs' logs, and of Logf
	changesShown = 4  // of a disk, before each of the last endsShown ends of a life and before the failure
	endsShown    = 3
)

// leadUp keeps what explains a failure after a fault. The scheduler's steps and the packets would
// crowd that out, since the damage often shows only long after it was done.
type leadUp struct {
	faults, losses, lines ring.Queue[event]
	changes               map[string]*ring.Queue[event] // by host, in its present life
	changesBeforeEnds     ring.Queue[event]
	lastChanged           string // a host

	powerCut   bool // of a run that has changed a disk
	strictLoss bool // something was lost that the ext4-like disk would have kept
}

func (l *leadUp) add(e event) {
	switch {
	case e.Resumes, e.From != "":
	case e.Fault:
		keep(&l.faults, e, faultsShown)
		usesDisks := l.lastChanged != ""
		l.powerCut = l.powerCut || e.PowerCut && usesDisks
		for changes := l.changesOf(e.Host); e.EndsLife && changes.Len() > 0; {
			keep(&l.changesBeforeEnds, changes.Pop(), endsShown*changesShown)
		}
	case e.Loss:
		keep(&l.losses, e, lossesShown)
		l.strictLoss = l.strictLoss || e.StrictOnly
	case e.Disk:
		keep(l.changesOf(e.Host), e, changesShown)
		l.lastChanged = e.Host
	default:
		keep(&l.lines, e, linesShown)
	}
}

func (l *leadUp) changesOf(host string) *ring.Queue[event] {
	if l.changes == nil {
		l.changes = map[string]*ring.Queue[event]{}
	}
	if l.changes[host] == nil {
		l.changes[host] = new(ring.Queue[event])
	}
	return l.changes[host]
}

// events returns what l has kept, in order, or nil if there has been no fault.
func (l *leadUp) events() []event {
	if l.faults.Len() == 0 {
		return nil
	}
	var events []event
	for _, kept := range []*ring.Queue[event]{&l.faults, &l.losses, &l.lines, &l.changesBeforeEnds, l.changesOf(l.lastChanged)} {
		events = append(events, latest(kept, kept.Len())...)
	}
	slices.SortFunc(events, func(a, b event) int { return cmp.Compare(a.Number, b.Number) })
	return events
}

// keep adds e to a queue that holds the latest events, up to limit.
func keep(events *ring.Queue[event], e event, limit int) {
	if events.Len() == limit {
		events.Pop()
	}
	events.Push(e)
}

// latest returns the last n of events, or all if there are fewer.
func latest(events *ring.Queue[event], n int) []event {
	last := make([]event, min(n, events.Len()))
	for i := range last {
		last[i] = *events.At(events.Len() - len(last) + i)
	}
	return last
}

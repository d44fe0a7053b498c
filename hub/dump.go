package hub

import (
	"time"

	"github.com/greenhub/greenhub/internal/inspect"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// All returns the hubs that are running in this process, oldest first.
func All() []*Hub {
	var hubs []*Hub
	for _, h := range core.All() {
		hubs = append(hubs, (*Hub)(h))
	}
	return hubs
}

// Stats is a hub's counters.
type Stats struct {
	// Switches counts the times that a greenlet has been started or resumed.
	Switches uint64

	// ReadyDelay is how long a job waited in the ready queue, in the latest
	// sample and in the worst. A busy hub takes one for each probe of the stall
	// monitor and each look from outside; a hub on virtual time takes none.
	ReadyDelay, MaxReadyDelay time.Duration

	// LoopLag is how late the hub noticed a due timer, last time and at worst.
	LoopLag, MaxLoopLag time.Duration

	Greenlets   int // alive, started or not
	Timers      int // armed, those of sleeps and deadlines included
	Descriptors int // registered with the hub's poller
	Offloads    int // calls of [Offload] that are running

	Stalls  uint64 // how many the monitor has found, reported or not
	Stalled bool   // the last of them is still going on
}

// Stats returns h's counters, and never switches. Inside h it returns at once and
// Switches is exact. From outside it waits up to 5 ms for a busy hub's next
// switch, and failing that gives an earlier count.
func (h *Hub) Stats() Stats { return Stats(inspect.Of(h.core()).Stats()) }

// Dump is a hub at one moment.
type Dump struct {
	Stats     Stats
	Greenlets []GreenletInfo // the living, in spawn order
}

// GreenletInfo describes a greenlet.
type GreenletInfo struct {
	ID     uint64
	Name   string
	Parent uint64 // the ID of the greenlet that spawned it, or zero

	// Route is the method and the [net/http.ServeMux] pattern of the request that it serves, such as
	// "GET /users/{id}". If no pattern is known it has the path, escaped. It never has the query, and
	// is cut at 200 bytes.
	Route string

	State  string // "not started", "ready", "running" or "waiting"
	Reason string // what it is waiting for

	// Since is when the wait began, on the hub's clock; zero unless it is waiting.
	// It is the hub's last look at the clock before that, so it can be early: by
	// a pass over the ready queue, or on a hub that has no timers or descriptors
	// and never sleeps, by the time since the stall monitor's last probe.
	Since time.Time

	// Cancelled is the text of the kill or timeout that fails its blocking calls, and CancelledSince
	// is when that came, on the hub's clock. Both are zero if there is none, or it is in a shield.
	Cancelled      string
	CancelledSince time.Time

	// In a patched build, these describe a wait in one of Go's own ways, which no cancellation ends.
	Location string // file:line of the program's innermost call, outside its dependencies if there is one
	Call     string // the library's function that it called there, if the wait is inside one
	Cure     string // if it is cancelled, what to write instead

	Stack string // as in a panic; empty before its start, and for an idle HTTP connection
}

// Dump describes every greenlet of h, in a patched build those of go statements
// too. It never switches, and works on a stalled hub. Like [runtime.Stack], it
// stops the whole process for a time that grows with the number of goroutines.
func (h *Hub) Dump() Dump {
	dump := Dump{Stats: h.Stats()}
	for _, info := range inspect.Of(h.core()).Greenlets() {
		dump.Greenlets = append(dump.Greenlets, GreenletInfo(info))
	}
	return dump
}

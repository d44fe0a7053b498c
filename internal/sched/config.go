package sched

import (
	"errors"
	"fmt"
	"time"

	"github.com/greenhub/greenhub/poller"
)

// Clock is virtual time. Package hub documents it.
type Clock interface {
	Now() time.Time
	Advance(d time.Duration)
}

// Config is what package hub's options set.
type Config struct {
	Coroutines      bool
	Backend         poller.Backend
	Clock           Clock // nil for real time
	Grace           time.Duration
	StrictDeadlock  bool
	DeadlockWarning time.Duration // how long a deadlock lasts before it is reported
	MicrotaskBudget int           // zero for no limit
	MicrotaskHook   func(pending int)
	OffloadLimit    int
	StallThreshold  time.Duration // zero for no monitor
	StallHook       func(Stall)
	ErrorHandler    func(error) // nil to log
	StopOnGoexit    bool        // t.Fatal in any greenlet ends the hub
	PatientJoins    bool        // a failure waits for a Join under way, however long: the handler would fail a test
	Director        Director    // chooses the order; needs a Clock
	Network         any         // a simulated network for netshim; nil for the kernel's

	Invalid error // what was wrong with the options
}

// DefaultConfig returns the settings of a hub with no options.
func DefaultConfig() Config {
	return Config{
		Grace:           5 * time.Second,
		DeadlockWarning: 3 * time.Second,
		MicrotaskBudget: 1024,
		OffloadLimit:    128,
		StallThreshold:  100 * time.Millisecond,
	}
}

// Reject records a bad option, for Run to return.
func (c *Config) Reject(format string, args ...any) {
	c.Invalid = errors.Join(c.Invalid, fmt.Errorf(format, args...))
}

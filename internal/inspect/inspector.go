// Package inspect watches a hub from outside its loop: stalls, dumps, counters,
// profile labels and the log.
package inspect

import (
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/inspect/errlog"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// Config is how an Inspector looks for stalls. Package hub documents it.
type Config struct {
	StallThreshold time.Duration // zero for no monitor
	StallHook      func(Stall)

	// Simulation names the run of a simulated hub, since one that stalls for good never returns to say
	// which it was. Its reports come at real times, so they bypass the program's logger.
	Simulation string
}

// Inspector is the core.Observer of a hub.
type Inspector struct {
	hub     *core.Hub
	config  Config
	probe   probe
	gauges  gauges
	labels  labels
	log     errlog.Log
	locks   lockWatch
	stuck   stuckWatch
	monitor atomic.Pointer[monitor] // nil unless it runs; whoever takes it out stops it
}

// New returns an Inspector for h.
func New(h *core.Hub, config Config) *Inspector {
	in := &Inspector{hub: h, config: config, labels: newLabels(), probe: probe{hub: h, wakeMonitor: make(chan struct{}, 1)}}
	in.log.Direct = config.Simulation != ""
	return in
}

// Of returns h's Inspector.
func Of(h *core.Hub) *Inspector { return h.Observer().(*Inspector) }

// Start starts the stall monitor, if there is to be one.
func (in *Inspector) Start() {
	if in.config.StallThreshold > 0 {
		m := newMonitor(in)
		in.monitor.Store(m)
		native.Daemon(m.watch)
	}
}

// Restart replaces the monitor with one for config. The caller has the baton, and keeps it.
func (in *Inspector) Restart(config Config) {
	native.Hide()
	defer native.Reveal()
	if m := in.monitor.Swap(nil); m != nil {
		m.close()
	}
	in.config = config
	in.Start()
}

// Close ends the monitor, and lets the last reports get out.
func (in *Inspector) Close() {
	in.locks.close()
	in.stuck.close()
	if m := in.monitor.Swap(nil); m != nil {
		m.close()
	}
	in.log.Flush()
}

// Exit is Close for a process that is ending, which is no stall however long it takes.
// It does not wait for the monitor, since other greenlets would run meanwhile.
func (in *Inspector) Exit() {
	in.stuck.close()
	if m := in.monitor.Swap(nil); m != nil {
		close(m.stop)
	}
	in.log.Flush()
}

func (in *Inspector) Running(t *core.Task)          { in.labels.apply(t) }
func (in *Inspector) Left(t *core.Task)             { in.labels.remove(t) }
func (in *Inspector) Microtask(fn func())           { in.probe.noteMicrotask(fn) }
func (in *Inspector) Sleeping()                     { in.gauges.switches.Store(in.hub.Switches()) }
func (in *Inspector) Woke()                         { in.probe.rouseMonitor() }
func (in *Inspector) TimersFired(lag time.Duration) { in.gauges.loopLag.record(lag) }

func (in *Inspector) Asked() {
	in.gauges.switches.Store(in.hub.Switches())
	in.sampleReadyDelay()
	in.labels.noticeTracing(in.hub)
	in.probe.answer()
}

// LogError is the default error handler. Any goroutine may call it.
func (in *Inspector) LogError(err error) {
	level, message := slog.LevelError, "greenhub: unhandled error"
	if errors.Is(err, fault.ErrDeadlock) {
		level = slog.LevelWarn
		message = "greenhub: possible deadlock"
	} else if fault.IsPanic(errors.Unwrap(err)) {
		message = "greenhub: panic"
	}
	in.log.Print(level, message, "error", err)
}

func (in *Inspector) logStall(s Stall) {
	message := "greenhub: " + s.String()
	if run := in.config.Simulation; run != "" {
		message += ", in " + run
	}
	in.log.Print(slog.LevelWarn, message, "cure", s.Cure, "suppressed", s.Suppressed, "stack", s.Stack)
}

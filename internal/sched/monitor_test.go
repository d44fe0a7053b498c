package sched

import (
	"io"
	"log"
	"testing"
	"time"
)

// rig is a hub whose monitor ticks only when told to, so that no load can
// change an outcome.
type rig struct {
	*monitor
	t       *testing.T
	reports chan Stall
	manual  manualTimer
}

type manualTimer struct{ set bool }

func (m *manualTimer) Rings() <-chan time.Time { return nil }
func (m *manualTimer) Set(time.Duration)       { m.set = true }
func (m *manualTimer) Close()                  {}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, reports: make(chan Stall, 10)}
	config := DefaultConfig()
	config.StallThreshold, config.StallHook = time.Hour, func(s Stall) { r.reports <- s }
	h, err := newHub(config)
	if err != nil {
		t.Fatal(err)
	}
	r.monitor = newMonitor(h)
	r.timer.Close()
	r.timer = &r.manual
	r.manual.set = true
	logged := log.Writer()
	log.SetOutput(io.Discard)
	h.Hold()
	go h.drive()
	t.Cleanup(func() {
		_ = h.Post(func() { h.Stop(nil) })
		<-h.stopped
		r.close()
		log.SetOutput(logged)
	})
	r.awaitSleep()
	return r
}

func (r *rig) awaitSleep() {
	for start := time.Now(); r.hub.inbox.pending.Load() || !r.hub.inbox.asleep.Load(); time.Sleep(50 * time.Microsecond) {
		if time.Since(start) > 20*time.Second {
			r.t.Fatal("the hub never slept")
		}
	}
}

// ticks delivers up to n ticks, and returns how many the monitor had asked for.
func (r *rig) ticks(n int) int {
	for i := range n {
		select {
		case <-r.hub.probe.stirred:
			r.ask()
		default:
		}
		if !r.manual.set {
			return i
		}
		r.manual.set = false
		r.check()
	}
	return n
}

// stall keeps the hub in a callback until end, which waits for it to sleep again.
func (r *rig) stall() (end func()) {
	entered, release := make(chan struct{}), make(chan struct{})
	_ = r.hub.Post(func() { close(entered); <-release })
	<-entered
	return func() { close(release); r.awaitSleep() }
}

func (r *rig) want(what string, got, want int) {
	r.t.Helper()
	if got != want {
		r.t.Errorf("%s = %d, want %d", what, got, want)
	}
}

func (r *rig) reportCount() int {
	r.hook.flush(20 * time.Second)
	return len(r.reports)
}

func TestMonitorHasNoTimerWhileTheHubSleeps(t *testing.T) {
	r := newRig(t)
	r.want("ticks while idle", r.ticks(100), 1)
	r.stall()()
	r.want("ticks after a wake-up", r.ticks(100), 1)
}

func TestHubSignalsTheMonitorOnceATick(t *testing.T) {
	r := newRig(t)
	r.ticks(1)
	signals := 0
	for range 20 {
		r.stall()()
		select {
		case <-r.hub.probe.stirred:
			signals++
		default:
		}
	}
	r.want("signals", signals, 1)
}

func TestSuspendedProcessIsNoStall(t *testing.T) {
	r := newRig(t)
	defer r.stall()()
	r.ticks(1)
	r.askedAt = r.askedAt.Add(-24 * time.Hour)
	r.ticks(1)
	r.want("stalls", int(r.hub.Stats().Stalls), 0)
}

func TestSuspectThatMovesOnIsCleared(t *testing.T) {
	r := newRig(t)
	end := r.stall()
	if r.ticks(1 + ticksPerStall); r.suspect == nil {
		t.Error("no suspect")
	}
	end()
	defer r.stall()()
	r.ticks(2)
	r.want("reports", r.reportCount(), 0)
}

func TestStallsAreReportedOnceAndRateLimited(t *testing.T) {
	r := newRig(t)
	end := r.stall()
	r.want("ticks in an endless stall", r.ticks(100), 2+ticksPerStall)
	r.want("reports", r.reportCount(), 1)
	if !r.hub.Stats().Stalled {
		t.Error("Stats does not show the stall")
	}
	end()
	if r.hub.Stats().Stalled {
		t.Error("Stats shows a stall that has ended")
	}
	<-r.reports

	for range 2 {
		end = r.stall()
		r.ticks(100)
		end()
	}
	defer r.stall()()
	r.ticks(100)
	r.want("reports in the quiet time", r.reportCount(), 0)

	r.quietUntil = time.Time{}
	r.ticks(100)
	if r.want("reports after it", r.reportCount(), 1); !t.Failed() {
		r.want("suppressed", (<-r.reports).Suppressed, 2)
	}
	r.want("stalls", int(r.hub.Stats().Stalls), 4)
}

func TestHandOverIsNobodysFault(t *testing.T) {
	if s := newRig(t).hub.diagnose(false); s != nil {
		t.Errorf("a hub between jobs was blamed: %v", s)
	}
}

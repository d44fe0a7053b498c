package inspect

import (
	"io"
	"log"
	"testing"
	"time"

	"github.com/greenhub/greenhub/internal/sched/baton"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/world"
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
	h := new(core.Hub)
	in := New(h, Config{StallThreshold: time.Hour, StallHook: func(s Stall) { r.reports <- s }})
	machine, err := world.NewMachine(h, world.Config{})
	if err != nil {
		t.Fatal(err)
	}
	h.Init(core.Config{Grace: time.Minute}, baton.NewChannel(h), machine, in)
	r.monitor = newMonitor(in)
	r.timer.Close()
	r.timer = &r.manual
	r.manual.set = true
	logged := log.Writer()
	log.SetOutput(io.Discard)
	h.Hold()
	h.Start()
	t.Cleanup(func() {
		_ = h.Post(func() { h.Stop(nil) })
		await(t, "the hub has stopped", h.Stopped)
		in.Close()
		log.SetOutput(logged)
	})
	r.awaitSleep()
	return r
}

func (r *rig) awaitSleep() { await(r.t, "the hub sleeps", r.hub.Asleep) }

// await is testkit.Await, which this package cannot import.
func await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	start := time.Now()
	for !holds() {
		if time.Since(start) > 20*time.Second {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(50 * time.Microsecond)
	}
}

// ticks delivers up to n ticks, and returns how many the monitor had asked for.
func (r *rig) ticks(n int) int {
	for i := range n {
		select {
		case <-r.probe.wakeMonitor:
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
		case <-r.probe.wakeMonitor:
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
	r.want("stalls", int(r.Stats().Stalls), 0)
}

func TestSuspectThatMovesOnIsCleared(t *testing.T) {
	r := newRig(t)
	end := r.stall()
	r.ticks(1 + ticksPerStall)
	if r.suspect == nil {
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
	if !r.Stats().Stalled {
		t.Error("Stats does not show the stall")
	}
	end()
	if r.Stats().Stalled {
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
	r.want("reports after it", r.reportCount(), 1)
	if !t.Failed() {
		r.want("suppressed", (<-r.reports).Suppressed, 2)
	}
	r.want("stalls", int(r.Stats().Stalls), 4)
}

func TestHandOverIsNobodysFault(t *testing.T) {
	if s := newRig(t).diagnose(false); s != nil {
		t.Errorf("a hub between jobs was blamed: %v", s)
	}
}

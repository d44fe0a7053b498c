package wait_test

import (
	"errors"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

// gateOwner is the least that owns a Gate: callers wait until it is ready.
type gateOwner struct {
	mu     native.Mutex
	gate   wait.Gate
	ready  bool
	served []string
	ended  map[string]error
}

func (o *gateOwner) locked(fn func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	fn()
}

func (o *gateOwner) call(name string, await func(*wait.Call, error, func() bool) error) {
	c := &wait.Call{Task: core.Current(), Lock: &o.mu, Reason: name, Kind: core.Inside}
	o.locked(func() {
		err := await(c, nil, func() bool { return o.ready })
		o.ended[name] = err
		if err == nil {
			o.served = append(o.served, name)
		}
	})
}

func (o *gateOwner) start(name string, await func(*wait.Call, error, func() bool) error) *greenlet.Greenlet {
	g := greenlet.Spawn(func() error { o.call(name, await); return nil })
	_ = timeshim.Sleep(time.Millisecond)
	return g
}

func (o *gateOwner) makeReady() { o.locked(func() { o.ready = true; o.gate.Wake() }) }

func (o *gateOwner) want(t *testing.T, want error, names ...string) {
	t.Helper()
	_ = timeshim.Sleep(time.Millisecond)
	for _, name := range names {
		if err, ended := o.ended[name]; !ended || !errors.Is(err, want) {
			t.Errorf("%s: ended %v with %v, want %v", name, ended, err, want)
		}
	}
}

func withGate(t *testing.T, body func(t *testing.T, o *gateOwner)) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		o := &gateOwner{ended: map[string]error{}}
		body(t, o)
		if o.gate.Len() != 0 {
			t.Errorf("%d callers are left at the gate", o.gate.Len())
		}
	})
}

func TestGateServesInOrderAndNoNewcomerOvertakes(t *testing.T) {
	withGate(t, func(t *testing.T, o *gateOwner) {
		for _, name := range []string{"a", "b", "c"} {
			o.start(name, o.gate.Await)
		}
		o.makeReady()
		o.call("newcomer", o.gate.Await)
		if want := []string{"a", "b", "c", "newcomer"}; !slices.Equal(o.served, want) {
			t.Errorf("served %v, want %v", o.served, want)
		}
	})
}

func TestGateFollowsADeadlineThatMoves(t *testing.T) {
	for _, first := range []time.Duration{time.Second, time.Hour} {
		withGate(t, func(t *testing.T, o *gateOwner) {
			start := timeshim.Now()
			_ = o.gate.SetDeadline(start.Add(first))
			o.start("holder", o.gate.Await)
			o.start("waiter", o.gate.Await)
			o.start("onlooker", o.gate.Watch)
			_ = o.gate.SetDeadline(start.Add(time.Minute))
			_ = timeshim.Sleep(time.Minute - timeshim.Since(start) - 1)
			if len(o.ended) > 0 {
				t.Errorf("ended before the deadline: %v", o.ended)
			}
			o.want(t, os.ErrDeadlineExceeded, "holder", "waiter", "onlooker")
		})
	}
}

func TestGateCloseOutranksCancellationAndDeadline(t *testing.T) {
	withGate(t, func(t *testing.T, o *gateOwner) {
		o.start("holder", o.gate.Await).Kill()
		o.gate.Close()
		o.want(t, net.ErrClosed, "holder")
	})
	withGate(t, func(t *testing.T, o *gateOwner) {
		o.start("holder", o.gate.Await)
		o.start("waiter", o.gate.Await)
		o.start("onlooker", o.gate.Watch)
		_ = o.gate.SetDeadline(timeshim.Now())
		o.gate.Close()
		o.call("late", o.gate.Await)
		o.want(t, net.ErrClosed, "holder", "waiter", "onlooker", "late")
	})
}

func TestGatePassesOverTheCancelled(t *testing.T) {
	withGate(t, func(t *testing.T, o *gateOwner) {
		holder, waiter := o.start("holder", o.gate.Await), o.start("waiter", o.gate.Await)
		o.start("last", o.gate.Await)
		holder.Kill()
		waiter.Kill() // it is handed the turn before it runs again
		o.want(t, greenlet.ErrKilled, "holder", "waiter")
		o.makeReady()
		o.want(t, nil, "last")
	})
}

func TestGatePassesOverTheAbandoned(t *testing.T) {
	if !testkit.InChild(t) { // abandoned greenlets never end
		return
	}
	o := &gateOwner{ended: map[string]error{}}
	shielded := func(c *wait.Call, cancelled error, done func() bool) error {
		return core.Shield(func() error { return o.gate.Await(c, cancelled, done) })
	}
	err := hub.Run(func() error { o.start("holder", shielded); return nil }, hub.WithGrace(time.Millisecond))
	if err == nil || o.gate.Len() != 1 {
		t.Fatalf("Run gave %v with %d callers at the gate, want one abandoned", err, o.gate.Len())
	}
	callers := func() int {
		o.mu.Lock()
		defer o.mu.Unlock()
		return o.gate.Len()
	}
	served := make(chan struct{})
	err = hub.Run(func() error {
		o.start("second holder", shielded)
		o.start("waiter", shielded)
		native.Go(func() { defer close(served); o.call("outsider", o.gate.Await) })
		testkit.Await(t, "the outsider is at the gate", func() bool { return callers() >= 3 })
		return nil
	}, hub.WithGrace(time.Millisecond))
	if err == nil {
		t.Fatal("nobody was abandoned")
	}
	o.makeReady()
	<-served
	o.want(t, nil, "outsider")
	delete(o.ended, "outsider")
	_ = o.gate.SetDeadline(time.Now().Add(5 * time.Second))
	o.call("newcomer", o.gate.Await)
	o.want(t, nil, "newcomer")
	if o.gate.Len() != 0 {
		t.Errorf("%d callers are left at the gate", o.gate.Len())
	}
}

func TestRetractTakesBackOnlyTheCallersFailure(t *testing.T) {
	retract := func() error { wait.Retract(core.Current()); return nil }
	for name, c := range map[string]struct {
		afterFailure func() error
		wantExpired  bool
	}{
		"at once":         {retract, false},
		"after a shield":  {func() error { return errors.Join(greenlet.Shield(greenlet.Yield), retract()) }, false},
		"inside a shield": {func() error { return greenlet.Shield(retract) }, true},
	} {
		hubtest.Run(t, func() {
			expired, err := greenlet.MoveOnAfter(time.Second, func() error {
				_ = timeshim.Sleep(time.Hour)
				return c.afterFailure()
			})
			if expired != c.wantExpired || err != nil {
				t.Errorf("%s: MoveOnAfter = %v, %v, want %v", name, expired, err, c.wantExpired)
			}
		}, hub.WithClock(hubtest.NewClock()))
	}
}

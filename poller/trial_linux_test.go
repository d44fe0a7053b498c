package poller

import (
	"errors"
	"testing"
	"time"
)

func TestKernelWaitsLastOnlyWhileTheyPay(t *testing.T) {
	const brief = 20 * time.Microsecond
	sleepsUntilTrial := func(n *trial) (count int) {
		for ; !n.running(); count++ {
			n.record(brief, 1, false)
		}
		return count
	}
	for name, spoil := range map[string]func(*trial){
		"an interrupt":          func(n *trial) { n.record(brief, 1, true) },
		"a full kernel wait":    func(n *trial) { n.record(longestKernelWait, 0, false) },
		"two waits without I/O": func(n *trial) { n.record(brief, 0, false); n.record(brief, 0, false) },
		"slow kernel waits": func(n *trial) {
			for i := 0; i < 20 && n.running(); i++ {
				n.record(5*brief, 1, false)
			}
		},
	} {
		n := &trial{needed: fewestSleeps}
		sleepsUntilTrial(n)
		spoil(n)
		if got := sleepsUntilTrial(n); got != 2*fewestSleeps {
			t.Errorf("after %s the next trial began in %d sleeps, want %d", name, got, 2*fewestSleeps)
		}
		for range goodTrial {
			n.record(brief, 1, false)
		}
		spoil(n)
		if got := sleepsUntilTrial(n); got != fewestSleeps {
			t.Errorf("after a good trial and %s the next began in %d sleeps, want %d", name, got, fewestSleeps)
		}
	}
}

// An interrupt that lands in or near a kernel wait must end that wait, or else the next.
func TestInterruptReachesAKernelWait(t *testing.T) {
	d, err := openEpoll()
	if err != nil {
		t.Fatal(err)
	}
	e := d.(*epoll)
	defer e.close()
	buf := make([]Event, 1)
	for round := range 300 {
		e.trial = trial{sleeps: 1, credit: longestKernelWait}
		failed := make(chan error)
		go func() { failed <- e.interrupt() }()
		if _, err := e.wait(buf, -1); err != nil {
			t.Fatal(err)
		}
		if err := <-failed; err != nil {
			t.Fatal(err)
		}
		if e.trial.inKernel() {
			t.Fatalf("round %d: a kernel wait that found no I/O is followed by another", round)
		}
		if e.inRuntime.interrupted.Load() { // it came late, and is kept
			start := time.Now()
			if _, err := e.wait(buf, 30*time.Second); err != nil || time.Since(start) >= 30*time.Second {
				t.Fatalf("round %d: a late interrupt was lost (error %v)", round, err)
			}
		}
	}
}

func TestEpollRefusesItsOwnToken(t *testing.T) {
	d, err := openEpoll()
	if err != nil {
		t.Fatal(err)
	}
	defer d.close()
	if err := d.add(0, ownToken); !errors.Is(err, errOwnToken) {
		t.Errorf("add = %v, want %v", err, errOwnToken)
	}
}

package poller

import (
	"testing"
	"time"
)

func TestKernelWaitsLastOnlyWhileTheyPay(t *testing.T) {
	const brief = 20 * time.Microsecond
	sleepsUntilTrial := func(n *kernelWait) (count int) {
		for ; !n.onTrial(); count++ {
			n.record(brief, false)
		}
		return count
	}
	for name, spoil := range map[string]func(*kernelWait){
		"an interrupt":       func(n *kernelWait) { n.record(brief, true) },
		"a full kernel wait": func(n *kernelWait) { n.record(longestKernelWait, false) },
		"slow kernel waits": func(n *kernelWait) {
			for i := 0; i < 20 && n.onTrial(); i++ {
				n.record(5*brief, false)
			}
		},
	} {
		n := &kernelWait{needed: fewestSleeps}
		sleepsUntilTrial(n)
		spoil(n)
		if got := sleepsUntilTrial(n); got != 2*fewestSleeps {
			t.Errorf("after %s the next trial began in %d sleeps, want %d", name, got, 2*fewestSleeps)
		}
		for range goodTrial {
			n.record(brief, false)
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
		e.inKernel.sleeps, e.inKernel.credit = 1, longestKernelWait
		failed := make(chan error)
		go func() { failed <- e.interrupt() }()
		if _, err := e.wait(buf, -1); err != nil {
			t.Fatal(err)
		}
		if err := <-failed; err != nil {
			t.Fatal(err)
		}
		if e.inKernel.onTrial() {
			t.Fatalf("round %d: a kernel wait that found no I/O did not end the trial", round)
		}
		if e.inRuntime.interrupted.Load() { // it came late, and is kept
			start := time.Now()
			if _, err := e.wait(buf, 30*time.Second); err != nil || time.Since(start) >= 30*time.Second {
				t.Fatalf("round %d: a late interrupt was lost (error %v)", round, err)
			}
		}
	}
}

package poller

import "time"

const (
	longestKernelWait = time.Millisecond

	// A trial of kernel waits begins after a number of brief sleeps in a row. That number starts at
	// fewestSleeps, and doubles, up to mostSleeps, whenever a trial ends in fewer than goodTrial waits.
	fewestSleeps = 16
	mostSleeps   = 4096
	goodTrial    = 256
)

// trial decides whether a loop that sockets keep waking sleeps in the kernel.
//
// A sleep in a runtimeWait costs four more system calls, which at one request a
// wake-up is a third of the CPU. But a kernel wait keeps its processor from other
// goroutines, and they may be what the loop is waiting for. So kernel waits are taken
// only while nothing interrupts and they end about as soon as the sleeps did.
type trial struct {
	needed int           // How many brief sleeps in a row begin a trial.
	sleeps int           // How many there have been so far.
	slept  time.Duration // Their total length.
	credit time.Duration // How much slower kernel waits may yet be. It is positive during a trial.
	waits  int           // How many waits this trial has had.
	empty  bool          // The latest wait found no I/O.
}

func (t *trial) running() bool { return t.credit > 0 }

// inKernel reports whether the next wait is a kernel wait. One alarm bounds many kernel waits, so a
// wait that the alarm ends does not end the trial. But the next wait lets other goroutines run.
func (t *trial) inKernel() bool { return t.running() && !t.empty }

// record notes how long a wait took and how many events it found.
func (t *trial) record(took time.Duration, events int, interrupted bool) {
	failed := interrupted || took >= longestKernelWait
	switch {
	case t.running():
		t.waits++
		if events > 0 {
			t.credit += t.slept / time.Duration(t.sleeps) * 3 / 2
		}
		t.credit = min(t.credit-took, longestKernelWait)
		emptyTwice := events == 0 && t.empty
		if failed || t.credit <= 0 || emptyTwice {
			t.end()
		}
	case failed || events == 0:
		t.sleeps = 0
		t.slept = 0
	default:
		t.sleeps++
		t.slept += took
		if t.sleeps >= t.needed {
			t.credit = longestKernelWait
		}
	}
	t.empty = events == 0
}

func (t *trial) end() {
	needed := min(2*t.needed, mostSleeps)
	if t.waits >= goodTrial {
		needed = fewestSleeps
	}
	*t = trial{needed: needed}
}

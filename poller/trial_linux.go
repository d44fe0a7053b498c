package poller

import "time"

const (
	longestKernelWait = time.Millisecond
	// A trial of kernel waits begins after this many brief sleeps in a row. The
	// number doubles, up to the second, whenever a trial ends within the third.
	fewestSleeps, mostSleeps, goodTrial = 16, 4096, 256
)

// trial decides whether a loop that sockets keep waking sleeps in the kernel.
//
// A sleep in a runtimeWait costs four more system calls, which at one request a
// wake-up is a third of the CPU. But a kernel wait keeps its processor from other
// goroutines, and they may be what the loop is waiting for. So kernel waits are taken
// only while nothing interrupts and they end about as soon as the sleeps did.
type trial struct {
	needed, sleeps int           // brief sleeps in a row: to begin a trial, and so far
	slept          time.Duration // their total
	credit         time.Duration // how much slower kernel waits may yet be; positive during a trial
	waits          int           // in this trial
	empty          bool          // the latest wait found no I/O
}

func (t *trial) running() bool { return t.credit > 0 }

// inKernel reports where the next wait goes. The alarm that bounds kernel waits is set
// once for many, so one that it ends has not failed, but others get the processor next.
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
		if failed || t.credit <= 0 || events == 0 && t.empty {
			t.end()
		}
	case failed || events == 0:
		t.sleeps, t.slept = 0, 0
	default:
		t.sleeps, t.slept = t.sleeps+1, t.slept+took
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

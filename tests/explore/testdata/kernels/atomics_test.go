package kernels

import (
	"sync"
	"sync/atomic"
	"testing"
)

// Two increments read the same value.
func lostUpdate(t *testing.T, fixed bool) {
	var count atomic.Int64
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() {
			if fixed {
				count.Add(1)
				return
			}
			seen := count.Load()
			count.Store(seen + 1)
		})
	}
	wg.Wait()
	if count.Load() != 2 {
		t.Error("an update was lost")
	}
}

// A reader that looks twice at a flag is fooled by a write that begins and ends in between. The writer
// must pause in its write, and the reader both before and after it looks at the value.
func threeSwitches(t *testing.T, fixed bool) {
	var version, value atomic.Int64
	done := make(chan struct{})
	go func() {
		defer close(done)
		version.Add(1)
		value.Store(-1)
		value.Store(2)
		version.Add(1)
	}()
	before := version.Load()
	seen := value.Load()
	after := version.Load()
	valid := before%2 == 0 && after%2 == 0 && (!fixed || before == after)
	if valid && seen < 0 {
		t.Error("the reader saw half of a write")
	}
	<-done
}

// A count wraps, but only if the producer makes all its steps while the consumer is ready.
func longRun(t *testing.T, fixed bool) {
	const capacity = 200
	var pending atomic.Int64
	var wg sync.WaitGroup
	wg.Go(func() {
		for range capacity {
			if !fixed || pending.Load() < capacity-1 {
				pending.Add(1)
			}
		}
	})
	if pending.Swap(0) == capacity {
		t.Error("the buffer overflowed")
	}
	wg.Wait()
}

// The same, with more steps than a spinner is usually given.
func timeSlice(t *testing.T, fixed bool) {
	const capacity = 12_000
	var pending atomic.Int64
	var wg sync.WaitGroup
	wg.Go(func() {
		if pending.Swap(0) == capacity {
			t.Error("the buffer overflowed")
		}
	})
	for i := range capacity {
		if !fixed || i < capacity/100 {
			pending.Add(1)
		}
	}
	wg.Wait()
}

// A flag is raised before the value that it announces is there.
func earlyFlag(_ *testing.T, fixed bool) {
	var ready atomic.Bool
	var name atomic.Pointer[string]
	var wg sync.WaitGroup
	wg.Go(func() {
		if !fixed {
			ready.Store(true)
		}
		name.Store(new("kernel"))
		ready.Store(true)
	})
	wg.Go(func() {
		if ready.Load() {
			_ = len(*name.Load())
		}
	})
	wg.Wait()
}

// Two callers both find a key missing.
func doubleCreate(t *testing.T, fixed bool) {
	var sessions sync.Map
	var created atomic.Int64
	var wg sync.WaitGroup
	for i := range 2 {
		wg.Go(func() {
			if _, found := sessions.Load("key"); found {
				return
			}
			if _, lost := sessions.LoadOrStore("key", i); !fixed || !lost {
				created.Add(1)
			}
		})
	}
	wg.Wait()
	if created.Load() != 1 {
		t.Error("the session was created twice")
	}
}

func TestBugLostUpdate(t *testing.T)   { lostUpdate(t, buggy) }
func TestFixedLostUpdate(t *testing.T) { lostUpdate(t, fixed) }

func TestBugThreeSwitches(t *testing.T)   { threeSwitches(t, buggy) }
func TestFixedThreeSwitches(t *testing.T) { threeSwitches(t, fixed) }

func TestBugLongRun(t *testing.T)   { longRun(t, buggy) }
func TestFixedLongRun(t *testing.T) { longRun(t, fixed) }

func TestBugEarlyFlag(t *testing.T)   { earlyFlag(t, buggy) }
func TestFixedEarlyFlag(t *testing.T) { earlyFlag(t, fixed) }

func TestBugDoubleCreate(t *testing.T)   { doubleCreate(t, buggy) }
func TestFixedDoubleCreate(t *testing.T) { doubleCreate(t, fixed) }

func TestBugTimeSlice(t *testing.T)   { timeSlice(t, buggy) }
func TestFixedTimeSlice(t *testing.T) { timeSlice(t, fixed) }

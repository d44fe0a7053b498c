package kernels

import (
	"sync"
	"testing"
)

func lockBoth(first, second *sync.Mutex) {
	first.Lock()
	defer first.Unlock()
	second.Lock()
	defer second.Unlock()
}

// Two locks are taken in opposite orders.
func lockOrder(_ *testing.T, fixed bool) {
	var a, b sync.Mutex
	var wg sync.WaitGroup
	wg.Go(func() { lockBoth(&a, &b) })
	if fixed {
		wg.Go(func() { lockBoth(&a, &b) })
	} else {
		wg.Go(func() { lockBoth(&b, &a) })
	}
	wg.Wait()
}

// A writer comes between two read locks of one goroutine.
func recursiveRead(_ *testing.T, fixed bool) {
	var mu sync.RWMutex
	var wg sync.WaitGroup
	wg.Go(func() {
		mu.RLock()
		defer mu.RUnlock()
		if !fixed {
			mu.RLock()
			defer mu.RUnlock()
		}
	})
	wg.Go(func() {
		mu.Lock()
		defer mu.Unlock()
	})
	wg.Wait()
}

// A balance that was checked under the read lock is spent under the write lock.
func staleCheck(t *testing.T, fixed bool) {
	var mu sync.RWMutex
	var wg sync.WaitGroup
	balance := 1
	for range 2 {
		wg.Go(func() {
			mu.RLock()
			enough := balance > 0
			mu.RUnlock()
			mu.Lock()
			defer mu.Unlock()
			if fixed {
				enough = balance > 0
			}
			if enough {
				balance--
			}
		})
	}
	wg.Wait()
	if balance < 0 {
		t.Error("the account is overdrawn")
	}
}

// An early return keeps a lock, which a goroutine that outlives the test then waits for.
func keptLock(_ *testing.T, fixed bool) {
	mu := new(sync.Mutex)
	closed := false
	go func() {
		mu.Lock()
		if closed && !fixed {
			return
		}
		mu.Unlock()
	}()
	go func() {
		mu.Lock()
		closed = true
		mu.Unlock()
		mu.Lock()
		defer mu.Unlock()
	}()
}

// A signal comes before the wait that it was meant to end.
func lostSignal(_ *testing.T, fixed bool) {
	cond := sync.NewCond(new(sync.Mutex))
	done := false
	go func() {
		cond.L.Lock()
		defer cond.L.Unlock()
		done = true
		cond.Signal()
	}()
	cond.L.Lock()
	defer cond.L.Unlock()
	if !fixed || !done {
		cond.Wait()
	}
}

// A consumer does not look again after its wait, and another has taken the item.
func stolenItem(_ *testing.T, fixed bool) {
	cond := sync.NewCond(new(sync.Mutex))
	var queue []int
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() {
			cond.L.Lock()
			defer cond.L.Unlock()
			for len(queue) == 0 {
				cond.Wait()
				if !fixed {
					break
				}
			}
			queue = queue[1:]
		})
	}
	wg.Go(func() {
		for item := range 2 {
			cond.L.Lock()
			queue = append(queue, item)
			cond.L.Unlock()
			cond.Broadcast()
		}
	})
	wg.Wait()
}

// A worker leaves the group before it has handed in its result.
func earlyDone(t *testing.T, fixed bool) {
	var wg sync.WaitGroup
	results := make(chan int, 1)
	wg.Add(1)
	go func() {
		if fixed {
			defer wg.Done()
		} else {
			wg.Done()
		}
		results <- 1
	}()
	wg.Wait()
	if len(results) == 0 {
		t.Error("Wait returned before the work was done")
	}
}

func TestBugLockOrder(t *testing.T)   { lockOrder(t, buggy) }
func TestFixedLockOrder(t *testing.T) { lockOrder(t, fixed) }

func TestBugRecursiveRead(t *testing.T)   { recursiveRead(t, buggy) }
func TestFixedRecursiveRead(t *testing.T) { recursiveRead(t, fixed) }

func TestBugStaleCheck(t *testing.T)   { staleCheck(t, buggy) }
func TestFixedStaleCheck(t *testing.T) { staleCheck(t, fixed) }

func TestBugKeptLock(t *testing.T)   { keptLock(t, buggy) }
func TestFixedKeptLock(t *testing.T) { keptLock(t, fixed) }

func TestBugLostSignal(t *testing.T)   { lostSignal(t, buggy) }
func TestFixedLostSignal(t *testing.T) { lostSignal(t, fixed) }

func TestBugStolenItem(t *testing.T)   { stolenItem(t, buggy) }
func TestFixedStolenItem(t *testing.T) { stolenItem(t, fixed) }

func TestBugEarlyDone(t *testing.T)   { earlyDone(t, buggy) }
func TestFixedEarlyDone(t *testing.T) { earlyDone(t, fixed) }

// Package explored is the small test whose seeds the benchmark counts.
package explored

import (
	"sync"
	"testing"
)

func TestCounter(t *testing.T) {
	jobs := make(chan int)
	var mu sync.Mutex
	var workers sync.WaitGroup
	total := 0
	for range 4 {
		workers.Go(func() {
			for job := range jobs {
				mu.Lock()
				total += job
				mu.Unlock()
			}
		})
	}
	for job := range 20 {
		jobs <- job
	}
	close(jobs)
	workers.Wait()
	if total != 190 {
		t.Errorf("the total is %d", total)
	}
}

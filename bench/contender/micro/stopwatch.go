package main

import (
	"fmt"
	"time"

	"github.com/greenhub/greenhub/bench/internal/child"
)

// A stopwatch holds the readings from the start of the present stage.
type stopwatch struct {
	wall time.Time
	cpu  time.Duration
}

func startWatch() (stopwatch, error) {
	cpu, err := child.CPUTime()
	return stopwatch{time.Now(), cpu}, err
}

// lap prints the stage that has just ended, and starts the next.
func (s *stopwatch) lap(stage string, ops int) error {
	now, err := startWatch()
	if err != nil {
		return err
	}
	_, err = fmt.Printf("%s %d %d %d\n", stage, ops, now.wall.Sub(s.wall), now.cpu-s.cpu)
	*s = now
	return err
}

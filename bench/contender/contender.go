// Package contender holds the programs that are compared, one file each, and
// each written as its own users would write it. The network servers are programs
// of their own, in the directories below.
package contender

import (
	"errors"
	"fmt"

	"github.com/greenhub/greenhub/hub"
)

// Baseline names the contender that the others are measured against.
const Baseline = "goroutines"

// A Contender is one way to write concurrent code. It sits out the workloads
// for which its function is nil.
type Contender struct {
	Name string

	// PingPong has two tasks take that many turns each, and fails unless they alternate.
	PingPong func(rounds int) error
}

// All returns the contenders that run on this system.
func All() []Contender {
	return []Contender{
		goroutines,
		greenhub("channel-baton", hub.ChannelBaton),
		greenhub("coroutine-baton", hub.CoroutineBaton),
	}
}

// Named finds a contender among All.
func Named(name string) (Contender, error) {
	for _, c := range All() {
		if c.Name == name {
			return c, nil
		}
	}
	return Contender{}, fmt.Errorf("no contender is named %q", name)
}

var errOutOfTurn = errors.New("a task ran out of turn")

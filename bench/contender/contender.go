// Package contender holds the programs that are compared, one file each, and
// each written as its own users would write it.
package contender

import (
	"errors"
	"fmt"
	"net"

	"github.com/greenhub/greenhub/hub"
)

// Baseline names the contender that the others are measured against.
const Baseline = "goroutines"

// A Contender is one way to write concurrent code. It sits out the workloads
// for which its function is nil.
type Contender struct {
	Name string

	// ServeEcho listens on a loopback port, announces the address and echoes
	// on every connection. It returns only if it fails.
	ServeEcho func(announce func(address string)) error

	// PingPong has two tasks take that many turns each, and fails unless they alternate.
	PingPong func(rounds int) error
}

// All returns the contenders that run on this system.
func All() []Contender {
	return append([]Contender{
		goroutines,
		greenhub("channel-baton", hub.ChannelBaton),
		greenhub("coroutine-baton", hub.CoroutineBaton),
	}, bareLoops...)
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

const (
	loopback   = "127.0.0.1:0"
	bufferSize = 4 << 10
)

var errOutOfTurn = errors.New("a task ran out of turn")

// echo is the handler of every contender that has a net.Conn. It reports no
// error, since the load generator notices a missing reply.
func echo(conn net.Conn) {
	defer conn.Close()
	buf := make([]byte, bufferSize)
	for {
		n, err := conn.Read(buf)
		if err != nil {
			return
		}
		if _, err := conn.Write(buf[:n]); err != nil {
			return
		}
	}
}

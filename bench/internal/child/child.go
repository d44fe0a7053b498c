// Package child runs copies of this program on chosen cores, and calls into
// them over their standard input and output.
package child

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/rpc"
	"os"
	"os/exec"
)

const (
	marker  = "GREENHUB_BENCH_CHILD"
	service = "Child"
)

type pipes struct {
	io.Reader
	io.WriteCloser
}

// Main returns at once in the parent. In a child it serves the methods of
// worker, by the rules of net/rpc, and exits when the parent hangs up or dies.
func Main(worker any) {
	if os.Getenv(marker) == "" {
		return
	}
	if err := rpc.RegisterName(service, worker); err != nil {
		log.Fatal(err)
	}
	rpc.ServeConn(pipes{os.Stdin, os.Stdout})
	os.Exit(0)
}

// A Process is a running child.
type Process struct {
	ctx    context.Context
	cmd    *exec.Cmd
	client *rpc.Client
}

// Start starts a child that may use only the given cores, or any if there are
// none. It is killed when ctx ends.
func Start(ctx context.Context, cores []int) (*Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Env = append(os.Environ(), marker+"=1")
	cmd.Stderr = os.Stderr
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := startOn(cores, cmd); err != nil {
		return nil, err
	}
	return &Process{ctx, cmd, rpc.NewClient(pipes{replies, requests})}, nil
}

// Call runs a method of the child's worker. A nil reply is discarded.
func (p *Process) Call(method string, args, reply any) error {
	err := p.client.Call(service+"."+method, args, reply)
	if err == nil {
		return nil
	}
	if p.ctx.Err() != nil {
		err = p.ctx.Err() // says more than the broken pipe that it caused
	}
	return fmt.Errorf("%s: %w", method, err)
}

// Close ends the child, and fails unless it exits cleanly.
func (p *Process) Close() error {
	p.client.Close()
	return p.cmd.Wait()
}

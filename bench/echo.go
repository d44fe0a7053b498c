package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/child"
	"github.com/greenhub/greenhub/bench/internal/load"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// echo keeps one request in flight on each connection. An operation is one
// request, and the CPU time is the server's alone.
type echo struct{ conns, size int }

func (e echo) name() string                   { return fmt.Sprintf("echo/conns=%d/bytes=%d", e.conns, e.size) }
func (echo) suits(c contender.Contender) bool { return c.ServeEcho != nil }

func (e echo) measure(ctx context.Context, t trial) (_ report.Sample, err error) {
	server, err := child.Start(ctx, t.server)
	if err != nil {
		return report.Sample{}, err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	clients, err := child.Start(ctx, t.load)
	if err != nil {
		return report.Sample{}, err
	}
	defer func() { err = errors.Join(err, clients.Close()) }()

	target := load.Target{Conns: e.conns, Size: e.size}
	if err := server.Call("ServeEcho", t.contender, &target.Address); err != nil {
		return report.Sample{}, err
	}
	if err := clients.Call("ConnectEcho", target, nil); err != nil {
		return report.Sample{}, err
	}
	if _, err := driveEcho(server, clients, t.duration/5); err != nil { // to warm up
		return report.Sample{}, err
	}
	tally, err := driveEcho(server, clients, t.duration)
	return tally.sample(), err
}

// driveEcho reads the server's CPU time with no request in flight, so that the
// time and the count cover the same requests.
func driveEcho(server, clients *child.Process, d time.Duration) (tally Tally, err error) {
	var before, after time.Duration
	if err := server.Call("CPUTime", struct{}{}, &before); err != nil {
		return tally, err
	}
	if err := clients.Call("DriveEcho", d, &tally); err != nil {
		return tally, err
	}
	err = server.Call("CPUTime", struct{}{}, &after)
	tally.CPU = after - before
	return tally, err
}

// ServeEcho starts a contender's server, which lasts as long as the process.
func (*Worker) ServeEcho(name string, address *string) error {
	c, err := contender.Named(name)
	if err != nil {
		return err
	}
	listening := make(chan string)
	go func() {
		err := c.ServeEcho(func(address string) { listening <- address })
		log.Fatalf("the %s server stopped: %v", name, err)
	}()
	*address = <-listening
	return nil
}

// ConnectEcho opens the connections that DriveEcho uses.
func (w *Worker) ConnectEcho(target load.Target, _ *struct{}) (err error) {
	w.clients, err = load.DialEcho(target)
	return err
}

// DriveEcho sends requests for d, and waits for the last replies.
func (w *Worker) DriveEcho(d time.Duration, tally *Tally) (err error) {
	start := time.Now()
	tally.Ops, err = w.clients.Drive(d)
	tally.Wall = time.Since(start)
	return err
}

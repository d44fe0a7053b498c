package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/bench/internal/cert"
	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/syncshim"
)

// Config describes a soak, and one process's part in it.
type Config struct {
	Duration    time.Duration
	Overtime    time.Duration // how much longer it may take to meet every fault
	Connections int
	Baton       hub.Baton
	Protocols   []Protocol // which connections speak in turn; their number divides that of the listeners
	Seed        uint64
	HangLimit   time.Duration // how long a connection may stand still

	Role        Role
	Addresses   []string // the server's
	Certificate cert.PEM
}

// Result is how a side ended.
type Result struct {
	Status
	InHub, AfterRun Balance
}

// A Worker runs one side in a child process. The two ends of 10,000 connections
// would not fit under a common descriptor limit, and each side has its own
// baseline and its own spells without descriptors.
//
// Its methods are called one at a time, so every measurement includes the
// goroutine of exactly one call.
type Worker struct {
	wrap        func(socket) socket // where tests put defects
	wrapHandler func(http.Handler) http.Handler

	side   *side
	hub    atomic.Pointer[hub.Hub] // nil once Run has returned, or it would count as a leak
	finish syncshim.Event
	ended  chan struct{} // closed once err and result are final
	err    error
	result Result
}

// Start takes the baselines and starts the side.
func (w *Worker) Start(c Config, addresses *[]string) error {
	config, err := c.Certificate.Config()
	if err != nil {
		return err
	}
	w.side = &side{Config: c, tls: config, wrap: w.wrap}
	w.ended = make(chan struct{})
	started := make(chan []string, 1) // a greenlet sends, and must not wait
	go func() {
		defer close(w.ended)
		w.err = w.run(started)
	}()
	select {
	case *addresses = <-started:
		return nil
	case <-w.ended:
		return w.err
	}
}

func (w *Worker) run(started chan<- []string) (err error) {
	s := w.side
	balance := &w.result.AfterRun
	// A connection has a greenlet, at times a second to write, and one more for each call to be killed.
	if err := warmRuntime(4*s.Connections + 2*warmCrowd); err != nil {
		return err
	}
	balance.Before, err = measure()
	if err != nil {
		return err
	}
	err = hub.Run(func() error { return w.main(started) },
		hub.WithBaton(s.Baton), hub.WithErrorHandler(s.handleError), hub.WithStallThreshold(s.HangLimit/2))
	w.hub.Store(nil)
	if leak := balance.settle(heapSlack); leak != nil {
		err = errors.Join(err, fmt.Errorf("after Run: %w", leak))
	}
	return err
}

func (w *Worker) main(started chan<- []string) (err error) {
	s := w.side
	balance := &w.result.InHub
	w.hub.Store(hub.Current())
	defer hub.Current().Hold()()
	if err := warmHub(); err != nil {
		return err
	}
	balance.Before, err = measure()
	if err != nil {
		return err
	}

	s.endpoints = map[*endpoint]struct{}{}
	var stop func() error
	if s.Role == clientRole {
		stop = s.startClients()
	} else {
		stop, err = s.startServer(w.wrapHandler(s))
	}
	if err != nil {
		return err
	}
	var spells greenlet.Group
	spells.Spawn(s.exhaust)
	started <- s.Addresses
	if err := w.finish.Wait(); err != nil {
		return err
	}
	spells.Kill()
	if err := errors.Join(spells.Join(), stop()); err != nil {
		return err
	}
	s.endpoints = nil // a map keeps the size of its peak

	if err := balance.settle(heapSlack + s.Connections*heapSlackPerConnection); err != nil {
		return fmt.Errorf("while the hub runs: %w", err)
	}
	return nil
}

// inHub runs fn as a greenlet of the side's hub.
func (w *Worker) inHub(fn func()) error {
	ctx, cancel := context.WithTimeout(context.Background(), w.side.HangLimit)
	defer cancel()
	if h := w.hub.Load(); h != nil {
		err := h.DoContext(ctx, func() error {
			fn()
			return nil
		})
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return fmt.Errorf("hang: the hub does not answer: %w", err)
		}
	}
	<-w.ended
	return errors.Join(errors.New("the hub ended early"), w.err)
}

// Look is one tick of the watchdog.
func (w *Worker) Look(opening bool, status *Status) error {
	return w.inHub(func() { *status = w.side.look(opening) })
}

// Describe says what this end of a connection is doing.
func (w *Worker) Describe(id uint64, description *string) error {
	return w.inHub(func() { *description = w.side.describe(id) })
}

// Drain makes the clients hurry through their scripts, and begin no more.
func (w *Worker) Drain(struct{}, *struct{}) error {
	return w.inHub(func() { w.side.draining = true })
}

// Finish ends a side that has drained, and checks it against the baselines.
func (w *Worker) Finish(_ struct{}, result *Result) error {
	w.finish.Set()
	<-w.ended
	err := w.err
	*result = w.result
	result.Status = w.side.status
	if result.Failure != "" {
		err = errors.Join(errors.New(result.Failure), err)
	}
	return err
}

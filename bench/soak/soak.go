package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/greenhub/greenhub/bench/internal/cert"
	"github.com/greenhub/greenhub/bench/internal/child"
)

const (
	progressInterval = 10 * time.Second
	// longestOvertime is ample for the rarest fault, a Write that is killed, on a starved machine.
	longestOvertime = 3 * time.Minute
)

// A conductor leads the two processes of a soak through its phases. It has no
// hub, so nothing that goes wrong in one can keep it from ending.
type conductor struct {
	Config
	out      io.Writer
	kill     context.CancelFunc
	workers  [roles]*child.Process
	statuses [roles]Status

	began, reported time.Time
}

// soak runs one baton, in fresh processes.
func soak(config Config, out io.Writer) (err error) {
	ctx, kill := context.WithCancel(context.Background())
	defer kill()
	c := &conductor{Config: config, out: out, kill: kill, began: time.Now(), reported: time.Now()}
	defer func() { err = c.close(err) }()
	config.Certificate, err = cert.New()
	if err != nil {
		return err
	}
	for _, role := range []Role{serverRole, clientRole} {
		c.workers[role], err = child.Start(ctx, nil)
		if err != nil {
			return err
		}
		config.Role = role
		if err := c.call(role, "Start", config, &config.Addresses); err != nil {
			return err
		}
	}
	if err := c.exercise(); err != nil {
		return err
	}
	var results [roles]Result
	for role := range roles {
		err = errors.Join(err, c.call(role, "Finish", struct{}{}, &results[role]))
	}
	if err != nil {
		return err
	}
	printSummary(out, results)
	return c.checkFaults()
}

// exercise opens the connections, churns them, and lets the last ones end.
func (c *conductor) exercise() error {
	client := &c.statuses[clientRole]
	server := &c.statuses[serverRole]
	if err := c.await("opening", 0, func() bool { return client.Peak == c.Connections }); err != nil {
		return err
	}
	start := time.Now()
	soaked := func() bool {
		// A short soak on a busy machine may need overtime to meet every fault.
		overtime := time.Since(start) - c.Duration
		if overtime >= c.Overtime {
			return true
		}
		return overtime >= 0 && c.checkFaults() == nil
	}
	if err := c.await("soaking", c.Duration+c.Overtime, soaked); err != nil {
		return err
	}
	if err := c.call(clientRole, "Drain", struct{}{}, nil); err != nil {
		return err
	}
	return c.await("draining", 0, func() bool { return client.Live+server.Live == 0 })
}

// await drives the watchdogs until done. A phase may overrun what is planned
// by much more than a connection may stand still, so that a hang is named.
func (c *conductor) await(phase string, planned time.Duration, done func() bool) error {
	start := time.Now()
	for {
		time.Sleep(tick)
		if err := c.look(); err != nil {
			return err
		}
		if c.statuses[clientRole].Failure != "" || c.statuses[serverRole].Failure != "" {
			return c.explain()
		}
		if done() {
			return nil
		}
		if spent := time.Since(start); spent-planned > 10*c.HangLimit {
			return fmt.Errorf("hang: still %s after %v", phase, spent.Round(time.Second))
		}
		if time.Since(c.reported) >= progressInterval {
			c.reported = time.Now()
			printProgress(c.out, time.Since(c.began), phase, c.statuses)
		}
	}
}

func (c *conductor) look() error {
	opening := c.statuses[clientRole].Peak < c.Connections
	for role := range roles {
		c.statuses[role] = Status{} // gob leaves out zero fields
		if err := c.call(role, "Look", opening, &c.statuses[role]); err != nil {
			return err
		}
	}
	return nil
}

// explain gives both sides' failures, and both ends of their connections. It
// looks again first, since the failure that was seen may be the effect of the other.
func (c *conductor) explain() error {
	found := []error{c.look()}
	for role, status := range c.statuses {
		if status.Failure != "" {
			found = append(found, fmt.Errorf("%v: %s%s", Role(role), status.Failure, c.describe(status.Culprit)))
		}
	}
	return errors.Join(found...)
}

func (c *conductor) describe(id *uint64) (lines string) {
	if id == nil {
		return ""
	}
	for role := range roles {
		var description string
		if err := c.call(role, "Describe", *id, &description); err != nil {
			description = err.Error()
		}
		lines += fmt.Sprintf("\n\tnow at the %v: %s", role, description)
	}
	return lines
}

// call runs a method of a worker, and kills both if it takes too long.
func (c *conductor) call(role Role, method string, args, reply any) error {
	limit := 3 * c.HangLimit
	timer := time.AfterFunc(limit, c.kill)
	err := c.workers[role].Call(method, args, reply)
	if !timer.Stop() {
		return fmt.Errorf("%v: hang: no answer to %s in %v", role, method, limit)
	}
	if err != nil {
		return fmt.Errorf("%v: %w", role, err)
	}
	return nil
}

// close ends the workers. It returns failure, or else how they exited, which is
// where the race detector gives its verdict.
func (c *conductor) close(failure error) error {
	if failure != nil {
		c.kill()
	}
	defer time.AfterFunc(3*c.HangLimit, c.kill).Stop()
	for role, worker := range c.workers {
		if worker == nil {
			continue
		}
		if err := worker.Close(); err != nil && failure == nil {
			failure = fmt.Errorf("%v: %w", Role(role), err)
		}
	}
	return failure
}

// checkFaults fails a soak that did not test what it claims to.
func (c *conductor) checkFaults() error {
	var missing []error
	for f := range faults {
		for role := range roles {
			if f.expected(role, c.Protocols) && c.statuses[role].Faults[f] == 0 {
				missing = append(missing, fmt.Errorf("%v: never happened: %v", role, f))
			}
		}
	}
	if missing != nil {
		missing = append(missing, errors.New("raise -duration or -connections"))
	}
	return errors.Join(missing...)
}

package main

import (
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"
)

// minLease lets a worker miss several heartbeats.
const minLease = 8 * tick

// config is how a worker behaves.
type config struct {
	name                              string
	size, attempts                    int
	soft, hard, backoff, lease, grace time.Duration
}

func (c *config) register(flags *flag.FlagSet) {
	flags.IntVar(&c.size, "pool", 100, "run at most `N` jobs at once")
	flags.IntVar(&c.attempts, "attempts", 5, "give a job up after `N` attempts")
	flags.DurationVar(&c.soft, "soft", time.Minute, "end a task's context after this long")
	flags.DurationVar(&c.hard, "hard", 90*time.Second, "kill a task after this long")
	flags.DurationVar(&c.backoff, "backoff", time.Second, "wait this long before the first retry, and double it each time")
	flags.DurationVar(&c.lease, "lease", 15*time.Second, "reclaim jobs that nobody has renewed for this long")
	flags.DurationVar(&c.grace, "grace", 20*time.Second, "on SIGTERM or Ctrl-C, exit within this long, or 1s if that is more")
}

func (c config) validate() error {
	switch {
	case c.size < 1:
		return errors.New("-pool must be at least 1")
	case c.attempts < 1:
		return errors.New("-attempts must be at least 1")
	case c.soft <= 0 || c.hard <= c.soft:
		return fmt.Errorf("-soft (%v) must be positive and less than -hard (%v)", c.soft, c.hard)
	case c.backoff <= 0 || c.backoff > maxBackoff:
		return fmt.Errorf("-backoff must be positive and at most %v", maxBackoff)
	case c.lease < minLease:
		return fmt.Errorf("-lease must be at least %v", minLease)
	case c.grace < 0:
		return errors.New("-grace must not be negative")
	}
	return nil
}

// uniqueName has a random part because containers repeat both the others.
func uniqueName() string {
	host, _ := os.Hostname() // only a hint for people
	return fmt.Sprintf("%s-%d-%s", host, os.Getpid(), rand.Text()[:6])
}

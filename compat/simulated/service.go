package simulated

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/sim"
)

// A Call sends a request to the host "server", and returns its reply.
type Call func(ctx context.Context, request []byte) (reply []byte, err error)

// Reply is what a server must answer, in the given life of its host.
func Reply(life int, request []byte) []byte { return fmt.Appendf(nil, "%d %s", life, request) }

const (
	callTimeout = time.Second
	outage      = 3 * callTimeout
	largest     = 100 << 10 // more than a link's buffer, and than HTTP/2's first window
)

// service is a server, and what its callers may expect of it.
type service struct {
	host    *sim.Host
	life    int
	outage  int // the number of the outage under way, counting from 1; 0 between outages
	callers []*caller
	done    bool
}

type caller struct {
	call             Call
	answered, failed int
}

// CallThroughFaults has two callers repeat each call while serve's host is partitioned,
// healed, crashed and restarted. Every reply must be right and from the host's present
// life. Every caller must fail during each outage, and be answered again after it.
func CallThroughFaults(serve func(life int) error, calls ...Call) error {
	s := new(service)
	s.host = sim.NewHost("server", func() error {
		s.life++
		return serve(s.life)
	})
	var running []*greenlet.Greenlet
	for i := range 2 * len(calls) {
		c := &caller{call: calls[i/2]}
		s.callers = append(s.callers, c)
		running = append(running, greenlet.Spawn(func() error { return s.keepCalling(c) }))
	}
	if err := s.awaitAnswers("at first"); err != nil {
		return err
	}
	for i, fault := range []struct {
		name       string
		begin, end func()
	}{
		{"the partition", func() { sim.Isolate(s.host) }, sim.HealAll},
		{"the crash", s.host.Crash, s.host.Restart},
	} {
		Pause(time.Second)
		fault.begin()
		s.outage = i + 1
		if err := s.awaitFailures(fault.name); err != nil {
			return err
		}
		s.outage = 0
		fault.end()
		if err := s.awaitAnswers("after " + fault.name); err != nil {
			return err
		}
	}
	s.done = true
	return greenlet.JoinAll(running...)
}

func (s *service) keepCalling(c *caller) error {
	for ; !s.done; Pause(callTimeout / 2) {
		size := sim.Rand().IntN(largest)
		size >>= sim.Rand().IntN(12) // so that small requests are common too
		request := make([]byte, 1+size)
		_, _ = rand.Read(request) // it never fails
		life, outage := s.life, s.outage
		ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
		reply, err := c.call(ctx, request)
		cancel()
		switch {
		case err != nil:
			sim.Logf("a call failed: %v", err)
			c.failed++
		case outage != 0 && outage == s.outage:
			return fmt.Errorf("a call was answered during outage %d", outage)
		case !bytes.Equal(reply, Reply(life, request)) && !bytes.Equal(reply, Reply(s.life, request)):
			return fmt.Errorf("in life %d, %d bytes were answered with %d that begin %.20q", life, len(request), len(reply), reply)
		default:
			c.answered++
		}
	}
	return nil
}

func (s *service) awaitAnswers(when string) error {
	return s.await("answers "+when, func(c *caller) bool { return c.answered >= 3 })
}

func (s *service) awaitFailures(fault string) error {
	Pause(outage)
	return s.await("failures during "+fault, func(c *caller) bool { return c.failed > 0 })
}

// await starts the callers' counts afresh, and waits until enough is true of each.
func (s *service) await(what string, enough func(*caller) bool) error {
	for _, c := range s.callers {
		c.answered = 0
		c.failed = 0
	}
	for i, c := range s.callers {
		if err := Await(fmt.Sprintf("caller %d's %s", i, what), func() bool { return enough(c) }); err != nil {
			return err
		}
	}
	return nil
}

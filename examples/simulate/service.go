package main

import (
	"bufio"
	"fmt"
	"net"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/timeshim"
)

// The service is a counter on two machines. The primary copies it to the backup
// with every heartbeat. A backup that hears nothing for the length of a lease
// takes over, so the primary may answer only while its lease lasts.
const (
	port      = ":7000"
	heartbeat = 20 * time.Millisecond
	lease     = 60 * time.Millisecond
	refused   = -1
)

type primary struct {
	fixed               bool
	proposed, committed int
	leaseEnd            time.Time
}

func (p *primary) run() error {
	greenlet.Spawn(p.replicate).SetName("heartbeat")
	return serve(p.answer)
}

func (p *primary) replicate() error {
	backup, err := dial("backup")
	if err != nil {
		return err
	}
	defer backup.Close()
	for {
		sent := timeshim.Now()
		stored, err := backup.call("copy", p.proposed)
		if err != nil || stored == refused {
			p.leaseEnd = time.Time{}
			return err
		}
		// The bug: the backup began to count when it got the heartbeat, and its
		// answer may have been on the way for any length of time.
		p.committed = stored
		p.leaseEnd = timeshim.Now().Add(lease)
		if p.fixed {
			p.leaseEnd = sent.Add(lease)
		}
		if err := timeshim.Sleep(heartbeat); err != nil {
			return err
		}
	}
}

// answer returns the committed count. An add shows in it after the next heartbeat.
func (p *primary) answer(command string, _ int) int {
	if !timeshim.Now().Before(p.leaseEnd) {
		return refused
	}
	if command == "add" {
		p.proposed++
	}
	return p.committed
}

type backup struct {
	count      int
	takeoverAt time.Time
	promoted   bool
}

func (b *backup) run() error {
	b.takeoverAt = timeshim.Now().Add(lease)
	return serve(b.answer)
}

func (b *backup) answer(command string, value int) int {
	b.promoted = b.promoted || timeshim.Now().After(b.takeoverAt)
	fromPrimary := command == "copy"
	switch {
	case b.promoted == fromPrimary: // it serves the primary until it is promoted, and only clients after
		return refused
	case fromPrimary:
		b.count = value
		b.takeoverAt = timeshim.Now().Add(lease)
	case command == "add":
		b.count++
	}
	return b.count
}

// serve answers each line of a command and a number with a line of one number.
func serve(answer func(command string, value int) int) error {
	listener, err := netshim.Listen("tcp", port)
	if err != nil {
		return err
	}
	stream := server.Stream{Handler: func(conn net.Conn) error {
		requests := bufio.NewReader(conn)
		for {
			var command string
			var value int
			if _, err := fmt.Fscanln(requests, &command, &value); err != nil {
				return nil //nolint:nilerr // the client has gone
			}
			if _, err := fmt.Fprintln(conn, answer(command, value)); err != nil {
				return nil //nolint:nilerr // likewise
			}
		}
	}}
	return stream.Serve(listener)
}

type client struct {
	net.Conn
	replies *bufio.Reader
}

// dial waits a moment first, for the host to start listening.
func dial(host string) (*client, error) {
	if err := timeshim.Sleep(time.Millisecond); err != nil {
		return nil, err
	}
	conn, err := netshim.Dial("tcp", host+port)
	if err != nil {
		return nil, err
	}
	return &client{conn, bufio.NewReader(conn)}, nil
}

func (c *client) call(command string, value int) (reply int, err error) {
	if _, err := fmt.Fprintln(c, command, value); err != nil {
		return 0, err
	}
	_, err = fmt.Fscanln(c.replies, &reply)
	return reply, err
}

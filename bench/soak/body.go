package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/greenhub/greenhub/timeshim"
)

// readWhole verifies an HTTP body, which must end at e.due.
func (e *endpoint) readWhole(body io.Reader, slow bool) error {
	if err := e.readBody(body, slow); err != nil {
		return err
	}
	if e.received.offset != e.due {
		return fmt.Errorf("a body of %d bytes ended cleanly after %d", e.due, e.received.offset)
	}
	return nil
}

// readBody verifies an HTTP body of any length, and returns nil if it ends cleanly.
// On a rough connection, Timeouts interrupt the handler's Reads.
func (e *endpoint) readBody(body io.Reader, slow bool) error {
	buf := make([]byte, 1+e.due/16+e.rand.IntN(16<<10))
	read := func() error {
		n, err := body.Read(buf)
		if wrong := e.verify(buf[:n]); wrong != nil {
			return wrong
		}
		return err
	}
	for {
		if slow {
			if err := timeshim.Sleep(moment(e.rand)); err != nil {
				return err
			}
			e.side.count(slowBodyRead)
		}
		var err error
		mustRead := true
		if e.side.Role == serverRole && e.script.rough {
			var timedOut bool
			timedOut, err = byTimeout.run(moment(e.rand), nil, read)
			if timedOut {
				e.side.count(bodyReadTimedOut)
			}
			mustRead = timedOut
		}
		if mustRead {
			err = read()
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/greenhub/greenhub/timeshim"
)

// A webClient is the client's end of an HTTP connection.
type webClient struct {
	*endpoint
	in *bufio.Reader
}

func newWebClient(e *endpoint) *webClient {
	c := &webClient{endpoint: e}
	c.in = bufio.NewReader(c)
	return c
}

// Read feeds the parser. A byte that arrives is progress.
func (c *webClient) Read(p []byte) (int, error) {
	n, err := c.conn.Read(p)
	if n > 0 {
		c.idle = 0
	}
	return n, err
}

// greet makes the first request.
func (c *webClient) greet() error { return c.pipeline(0, 1) }

func (c *webClient) play() error {
	last := len(c.script.rounds)
	for from := 1; from < last; {
		to := from + 1
		for to < last && c.script.request(to).pipelined {
			to++
		}
		if !c.side.draining {
			if err := timeshim.Sleep(c.script.rounds[from].think); err != nil {
				return err
			}
		}
		if err := c.pipeline(from, to); err != nil {
			return err
		}
		from = to
	}
	c.stage = "in its last request"
	return c.countIfNil(lastRequestFaults[c.script.finale], c.finish(last))
}

// pipeline sends some requests together, and then reads their replies.
func (c *webClient) pipeline(from, to int) error {
	c.stage = fmt.Sprintf("in requests %d to %d", from, to-1)
	var out []byte
	for n := from; n < to; n++ {
		out = c.appendRequest(out, n, "")
	}
	if err := c.upload(out, c.script.request(from).pauses); err != nil {
		return err
	}
	for n := from; n < to; n++ {
		if err := c.readReply(n, c.readWhole); err != nil {
			return err
		}
		if n > from {
			c.side.count(pipelined)
		}
	}
	return nil
}

// upload writes out. A pause at a random byte makes the server wait in mid-request,
// which it otherwise seldom must, since loopback delivers a Write all at once.
func (c *webClient) upload(out []byte, pause bool) error {
	if pause {
		n, err := c.conn.Write(out[:1+c.rand.IntN(len(out)-1)])
		if err != nil {
			return err
		}
		if err := timeshim.Sleep(longestMoment); err != nil {
			return err
		}
		out = out[n:]
	}
	_, err := c.conn.Write(out)
	return err
}

const lastChunk = "\r\n0\r\n\r\n"

func (c *webClient) appendRequest(out []byte, n int, headers string) []byte {
	q := c.script.request(n)
	body := (&pattern{key: q.keys[clientRole]}).peek(q.size[clientRole])
	out = fmt.Appendf(out, "POST /%d/%d HTTP/1.1\r\nHost: soak\r\n%s", c.id, n, headers)
	if q.chunked[clientRole] {
		return fmt.Appendf(out, "Transfer-Encoding: chunked\r\n\r\n%x\r\n%s%s", len(body), body, lastChunk)
	}
	return fmt.Appendf(out, "Content-Length: %d\r\n\r\n%s", len(body), body)
}

// readReply checks the header of reply n, and leaves its body to read.
func (c *webClient) readReply(n int, read func(body io.Reader, slow bool) error) error {
	q := c.script.request(n)
	reply, err := http.ReadResponse(c.in, nil) //nolint:bodyclose // Close would read an endless body to its end
	if err != nil {
		return err
	}
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("request %d got the status %s", n, reply.Status)
	}
	c.received = pattern{key: q.keys[serverRole]}
	c.due = q.size[serverRole]
	return read(reply.Body, q.slow)
}

// finish makes the last request, and acts the client's part of the finale.
func (c *webClient) finish(n int) error {
	finale := c.script.finale
	headers := ""
	if finale == lastCloses {
		headers = "Connection: close\r\n"
	}
	out := c.appendRequest(nil, n, headers)
	if finale == lastUploadCut {
		out = out[:len(out)-1]
		if c.script.request(n).chunked[clientRole] {
			out = out[:len(out)-len(lastChunk)]
		}
	}
	if _, err := c.conn.Write(out); err != nil {
		return err
	}
	switch finale {
	case lastUploadCut:
		return c.hangUp()
	case lastDownloadCut, lastWaitCut:
		return c.readReply(n, func(body io.Reader, _ bool) error {
			if err := c.readWhole(io.LimitReader(body, int64(c.due)), false); err != nil {
				return err
			}
			return c.hangUp()
		})
	case lastKilled, lastTimedOut:
		return c.readReply(n, c.readAborted)
	case lastHalfCloses:
		if err := c.conn.CloseWrite(); err != nil {
			return err
		}
	}
	if err := c.readReply(n, c.readWhole); err != nil {
		return err
	}
	if _, err := c.in.ReadByte(); !errors.Is(err, io.EOF) {
		return errors.Join(errors.New("the last reply was not followed by a clean end"), err)
	}
	return nil
}

func (c *webClient) readAborted(body io.Reader, _ bool) error {
	err := c.readBody(body, false)
	if err == nil {
		return errors.New("a reply that was cut off looks whole")
	}
	if peerLeft(err) {
		return nil
	}
	return err
}

// hangUp prepares a reset half of the time. The owner of the connection closes it.
func (c *webClient) hangUp() error {
	if err := timeshim.Sleep(moment(c.rand)); err != nil {
		return err
	}
	if c.rand.IntN(2) == 0 {
		return nil
	}
	return c.conn.SetLinger(0)
}

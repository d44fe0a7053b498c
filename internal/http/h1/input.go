package h1

import (
	"bufio"
	"sync"
	"time"
)

// An input is what a connection needs to read requests, which an idle one gives back.
type input struct {
	in      *bufio.Reader
	readErr error  // The error of the last read.
	replay  []byte // These bytes have been read already, and the next read of in returns them.

	// These are about the request whose header is being read.
	inHeader bool
	header   []byte    // Its bytes so far.
	began    time.Time // It is zero until someone needs to know.
}

var inputs = sync.Pool{New: func() any { return &input{in: bufio.NewReaderSize(nil, readSize)} }}

func (c *Conn) borrowInput() {
	c.input = inputs.Get().(*input)
	c.in.Reset((*source)(c))
}

func (c *Conn) returnInput() {
	c.in.Reset(nil)
	*c.input = input{in: c.in, header: c.header[:0]}
	inputs.Put(c.input)
	c.input = nil
}

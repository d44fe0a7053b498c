package main

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"time"

	"github.com/greenhub/greenhub/timeshim"
)

// A socket is what the soak uses of a *netshim.TCPConn.
type socket interface {
	net.Conn
	CloseWrite() error
	SetLinger(seconds int) error
	SetWriteBuffer(bytes int) error
}

// An endpoint is one end of a connection, and moves its bytes.
type endpoint struct {
	side *side
	conn socket // nil until dialled
	id   uint64

	script         script
	rand           *rand.Rand // for the choices that the peer need not know
	sent, received pattern
	due            int // the offset at which the latest message to be awaited ends

	stage       string // for reports
	idle        int    // watchdog ticks since a byte last moved
	greeted     bool
	onWritePark func() // if set, ends the connection as soon as a Write parks
}

// follow gives e the script of connection id.
func (e *endpoint) follow(id uint64) {
	role := e.side.Role
	e.id = id
	e.script = newScript(e.side.Config, id)
	e.sent.key = e.script.keys[role]
	e.received.key = e.script.keys[role.peer()]
	e.rand = rand.New(rand.NewPCG(e.sent.key, id))
}

// send writes the next size bytes, resuming after any interruption.
func (e *endpoint) send(size int) error {
	rest := e.sent.peek(size)
	write := func() error {
		n, err := e.conn.Write(rest)
		if n > 0 {
			rest = rest[n:]
			e.sent.offset = e.sent.offset + n
			e.idle = 0
		}
		return err
	}
	if e.onWritePark != nil {
		return whenParked(e.onWritePark, write)
	}
	interrupted, err := e.mayInterrupt(writeFaults, e.conn.SetWriteDeadline, write)
	if interrupted {
		if 0 < len(rest) && len(rest) < size {
			e.side.count(partialWrite)
		}
		err = write()
	}
	if err == nil && len(rest) > 0 {
		return io.ErrShortWrite
	}
	return err
}

// receive reads a message of size bytes. A read may take the start of the next
// message too, which is then already verified when its turn comes.
func (e *endpoint) receive(size int, slow bool) error {
	e.due += size
	// A buffer may be too small, exact or too large: short reads take another path.
	buf := make([]byte, 1+size/16+e.rand.IntN(1+2*min(size, 16<<10)))
	for e.received.offset < e.due {
		if slow {
			if err := timeshim.Sleep(moment(e.rand)); err != nil {
				return err
			}
			e.side.count(slowRead)
		}
		if err := e.readSome(buf); err != nil {
			return err
		}
	}
	return nil
}

// receiveUntil reads until that fails, and returns nil if the error is want.
func (e *endpoint) receiveUntil(want error) error {
	buf := make([]byte, smallSize)
	for {
		err := e.readSome(buf)
		if errors.Is(err, want) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("awaiting %q: %w", want.Error(), err)
		}
	}
}

// receiveLast reads a message, after which the next Read must fail with want.
func (e *endpoint) receiveLast(size int, want error) error {
	if err := e.receive(size, false); err != nil {
		return err
	}
	if err := e.receiveUntil(want); err != nil {
		return err
	}
	return e.checkNoSurplus()
}

func (e *endpoint) checkNoSurplus() error {
	if surplus := e.received.offset - e.due; surplus > 0 {
		return fmt.Errorf("%d bytes more than the script has", surplus)
	}
	return nil
}

// readSome reads once, resuming after any interruption.
func (e *endpoint) readSome(buf []byte) error {
	read := func() error { return e.read(buf) }
	interrupted, err := e.mayInterrupt(readFaults, e.conn.SetReadDeadline, read)
	if interrupted {
		return read()
	}
	return err
}

func (e *endpoint) read(buf []byte) error {
	n, err := e.conn.Read(buf)
	gotBytes := n != 0
	failed := err != nil
	if gotBytes == failed { // exactly one must hold
		return fmt.Errorf("a Read returned %d bytes with the error %q", n, fmt.Sprint(err))
	}
	if err != nil {
		return err
	}
	return e.verify(buf[:n])
}

func (e *endpoint) verify(got []byte) error {
	if len(got) > 0 {
		e.idle = 0
	}
	e.side.status.Verified += int64(len(got))
	err := e.received.verify(got)
	e.side.fail(e, err) // record it now, before it can be joined with an error that the script allows
	return err
}

// mayInterrupt makes call, and on a rough connection may interrupt it. The caller
// resumes with no timer at all, so a wake-up that is lost then stays lost.
func (e *endpoint) mayInterrupt(kinds [interruptions]fault, setDeadline func(time.Time) error, call func() error) (interrupted bool, err error) {
	if !e.script.rough || e.rand.IntN(2) == 0 {
		return false, call()
	}
	how := e.pickInterruption()
	began := false
	interrupted, err = how.run(moment(e.rand), setDeadline, func() error {
		began = true // a greenlet can be killed before it starts
		return call()
	})
	if interrupted && began {
		e.side.count(kinds[how])
	}
	return interrupted, err
}

// pause lets d pass while the peer waits for us. A rough connection may spend
// it in a Read that only its interruption can end, so a lost timer or kill hangs.
func (e *endpoint) pause(d time.Duration) error {
	if !e.script.rough || e.rand.IntN(2) == 0 {
		return timeshim.Sleep(d)
	}
	interrupted, err := e.pickInterruption().run(d, e.conn.SetReadDeadline, func() error {
		return e.read(make([]byte, 1))
	})
	if err != nil {
		return err
	}
	if interrupted {
		e.side.count(silenceInterrupted)
	}
	return e.checkNoSurplus()
}

func (e *endpoint) pickInterruption() interruption {
	if e.script.solo {
		return interruption(e.rand.IntN(int(byKill)))
	}
	return interruption(e.rand.IntN(int(interruptions)))
}

// String says how far e has come.
func (e *endpoint) String() string {
	if e.script.rounds == nil {
		return "a new connection, " + e.stage
	}
	manner := "calm"
	if e.script.rough {
		manner = "rough"
	}
	if e.script.solo {
		manner += ", solo"
	}
	ending := fmt.Sprintf("the %v ends it by %v", e.script.ender, e.script.ending)
	if e.script.protocol.web() {
		ending = lastRequestFaults[e.script.finale].String()
	}
	return fmt.Sprintf("connection %d (%v, %s; %s), %s, %d bytes sent and %d of %d received",
		e.id, e.script.protocol, manner, ending, e.stage, e.sent.offset, e.received.offset, e.due)
}

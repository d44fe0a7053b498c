package main

import (
	"errors"
	"io"
	"net"
	"syscall"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

var errScriptedKill = errors.New("killed by the script")

// play acts e's part of the script, and returns any error that is not in it.
func (e *endpoint) play() error {
	ender := e.script.ender == e.side.Role
	if e.script.ending != endKill {
		return e.converse(ender)
	}
	if !ender {
		return unlessPeerLeft(e.converse(ender))
	}
	self := greenlet.Current()
	kill := func() { self.KillCause(errScriptedKill) }
	closed := false
	defer timeshim.AfterFunc(e.script.killAfter, func() {
		switch way := e.rand.IntN(3); {
		case way == 0 || !e.script.solo:
			kill()
		case way == 1:
			e.onWritePark = kill
		default:
			e.onWritePark = func() {
				closed = true
				e.conn.Close()
			}
		}
	}).Stop()
	err := e.converse(ender)
	if closed && errors.Is(err, net.ErrClosed) {
		return nil
	}
	if !errors.Is(err, errScriptedKill) {
		return err
	}
	e.side.count(connectionKilled)
	return nil
}

func peerLeft(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || wasReset(err)
}

func unlessPeerLeft(err error) error {
	if peerLeft(err) {
		return nil
	}
	return err
}

func wasReset(err error) bool {
	return errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

func (e *endpoint) converse(ender bool) error {
	if err := e.conn.SetWriteBuffer(writeBuffer); err != nil {
		return err
	}
	e.stage = "in its rounds"
	part := e.answer
	if e.side.Role == clientRole {
		part = e.ask
	}
	for _, r := range e.script.rounds {
		if err := part(r); err != nil {
			return err
		}
		if e.script.solo {
			e.side.count(soloRound)
		}
	}
	e.stage = "in its ending"
	if ender {
		return e.end()
	}
	return e.witnessEnd()
}

// ask is the client's part of a round.
func (e *endpoint) ask(r round) error {
	if !e.side.draining {
		if err := e.pause(r.think); err != nil {
			return err
		}
	}
	if r.duplex {
		return e.exchange(r.size[clientRole], r.size[serverRole], r.slow)
	}
	if err := e.send(r.size[clientRole]); err != nil {
		return err
	}
	return e.receive(r.size[serverRole], r.slow)
}

// answer is the server's part of a round.
func (e *endpoint) answer(r round) error {
	if r.duplex {
		// The client's pause relies on silence until the request has begun.
		if err := e.receive(1, false); err != nil {
			return err
		}
		return e.exchange(r.size[serverRole], r.size[clientRole]-1, r.slow)
	}
	if err := e.receive(r.size[clientRole], r.slow); err != nil {
		return err
	}
	if e.rand.IntN(8) == 0 {
		if err := e.pause(moment(e.rand)); err != nil {
			return err
		}
	}
	return e.send(r.size[serverRole])
}

// exchange sends in a second greenlet while it receives.
func (e *endpoint) exchange(out, in int, slow bool) error {
	e.side.count(duplexRound)
	return greenlet.Scope(func(group *greenlet.Group) error {
		group.Spawn(func() error { return e.send(out) })
		return e.receive(in, slow)
	})
}

// end is the ender's part of the ending. It first awaits one byte, the peer's
// word that every round has arrived, so that a reset can destroy none of them.
// The owner of the connection closes it afterwards.
func (e *endpoint) end() error {
	if err := e.receive(1, false); err != nil {
		return err
	}
	if err := e.send(e.script.tail); err != nil {
		return err
	}
	switch e.script.ending {
	case endHalfClose:
		if err := e.conn.CloseWrite(); err != nil {
			return err
		}
		return e.countIfNil(halfClosed, e.receiveLast(e.script.tail, io.EOF))
	case endCloseUnderRead:
		var closed syncshim.Event // over TLS, Close ends the Read before it has sent its alert
		timeshim.AfterFunc(moment(e.rand), func() {
			e.side.fail(e, unlessPeerLeft(e.conn.Close()))
			closed.Set()
		})
		if err := e.read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
			return errors.Join(errors.New("a Read outlived Close"), err)
		}
		return e.countIfNil(closedUnderRead, closed.Wait())
	case endResetReader, endResetWriter:
		if err := timeshim.Sleep(moment(e.rand)); err != nil {
			return err
		}
		return e.conn.SetLinger(0)
	default:
		return e.checkNoSurplus()
	}
}

// witnessEnd is the other role's part of the ending.
func (e *endpoint) witnessEnd() error {
	if err := e.send(1); err != nil {
		return err
	}
	switch e.script.ending {
	case endHalfClose:
		if err := e.receiveLast(e.script.tail, io.EOF); err != nil {
			return err
		}
		return e.send(e.script.tail)
	case endResetReader:
		return e.countIfNil(resetWhileReading, e.receiveUntil(syscall.ECONNRESET))
	case endResetWriter:
		return e.countIfNil(resetWhileWriting, e.sendUntilReset())
	default:
		return e.receiveLast(e.script.tail, io.EOF)
	}
}

func (e *endpoint) sendUntilReset() error {
	for {
		err := e.send(2 * writeBuffer)
		if wasReset(err) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (e *endpoint) countIfNil(f fault, err error) error {
	if err == nil {
		e.side.count(f)
	}
	return err
}

package portable

import (
	"syscall"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/transport"
)

func (s *socket) Raw() (syscall.RawConn, error) { return rawSocket{s: s}, nil }
func (s *sender) Raw() (syscall.RawConn, error) { return rawSocket{&s.socket, s}, nil }

type rawSocket struct {
	s      *socket
	sender *sender // nil for a listener
}

func (r rawSocket) Control(f func(fd uintptr)) error {
	var raw syscall.RawConn
	err := r.s.ifOpen(func() (err error) {
		r.s.slowClose = true // f may set a linger, too
		raw, err = r.s.handle.SyscallConn()
		if err == nil {
			r.s.callbacks++
		}
		return err
	})
	if err != nil {
		return err
	}
	defer func() {
		r.s.mu.Lock()
		defer r.s.mu.Unlock()
		r.s.callbacks--
	}()
	return bare(raw.Control(f))
}

func (r rawSocket) Read(f func(fd uintptr) bool) error  { return r.tryOnce(transport.Read, f) }
func (r rawSocket) Write(f func(fd uintptr) bool) error { return r.tryOnce(transport.Write, f) }

// tryOnce cannot wait to call f again: package net would call it off the hub.
func (r rawSocket) tryOnce(dir transport.Direction, f func(fd uintptr) bool) error {
	if dir == transport.Write {
		defer r.s.pacer.EndWrite(core.Current())
	}
	done := false
	err := r.s.inTurn(dir, "raw call", func() bool {
		// A raw write must not overtake what was counted as sent.
		return dir == transport.Read || r.sender == nil || !r.sender.sending()
	})
	if err == nil {
		err = r.Control(func(fd uintptr) { done = f(fd) })
	}
	if err == nil && !done {
		return unsupported("raw calls that wait")
	}
	return err
}

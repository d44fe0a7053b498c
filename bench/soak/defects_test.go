//go:build linux

package main

import (
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/bench/internal/child"
	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/timeshim"
)

func TestMain(m *testing.M) {
	child.Main(new(defectiveWorker))
	m.Run()
}

// A defect imitates a bug of the library in the server's sockets. The seed
// chooses it, since that reaches the child process anyway.
type defect uint64

const (
	sound defect = iota + 1
	flipsByte
	forgetsPartialWrite
	losesWakeUp
	inventsError
	leaks
	expiresEarly
	ignoresWriteDeadline
	freezesHub
	endsHub
	sendsCancelledWrite
	flipsReplyByte
	endsBodyEarly
	answersWrongly
	hidesCutUpload
	completesCutReply
	hidesHangUp
	trailsReply
)

type defectiveWorker struct{ Worker }

func (w *defectiveWorker) Start(c Config, addresses *[]string) error {
	var once sync.Once
	w.wrapHandler = defect(c.Seed).spoil
	w.wrap = func(s socket) socket {
		if defect(c.Seed) == trailsReply {
			return &trailingSocket{socket: s}
		}
		if c.Role == clientRole {
			return s
		}
		return &defectiveSocket{socket: s, defect: defect(c.Seed), once: &once}
	}
	err := w.Worker.Start(c, addresses)
	if defect(c.Seed) == endsHub && c.Role == serverRole {
		w.finish.Set()
		<-w.ended
	}
	return err
}

type defectiveSocket struct {
	socket
	defect        defect
	once          *sync.Once // shared by all sockets: a check must catch a single slip
	reads         int
	writeDeadline time.Time
}

func (s *defectiveSocket) strikes(d defect) (now bool) {
	if s.defect == d {
		s.once.Do(func() { now = true })
	}
	return now
}

func (s *defectiveSocket) Read(p []byte) (int, error) {
	s.reads++
	if s.reads < 5 { // past the greeting
		return s.socket.Read(p)
	}
	switch {
	case s.strikes(inventsError):
		return 0, syscall.EBADF
	case s.strikes(leaks):
		leak()
	case s.strikes(freezesHub):
		for { // a raw system call keeps the baton in a patched build too
			_ = syscall.Pause()
		}
	case s.defect == losesWakeUp:
		return 0, timeshim.Sleep(time.Hour) // Timeouts and kills still end it, and must not hide it
	}
	n, err := s.socket.Read(p)
	if n > 0 && s.strikes(flipsByte) {
		p[n/2] ^= 1
	}
	return n, err
}

func (s *defectiveSocket) Write(p []byte) (int, error) {
	if s.defect == sendsCancelledWrite && s.writeDeadline.IsZero() {
		// It parks as a batched Write does, and sends though a deadline has ended it.
		if greenlet.Yield() == nil && !s.writeDeadline.IsZero() && s.socket.SetWriteDeadline(time.Time{}) == nil {
			_, _ = s.socket.Write(p)
			return 0, os.ErrDeadlineExceeded
		}
	}
	n, err := s.socket.Write(p)
	if n > 0 && err != nil && s.defect == forgetsPartialWrite {
		n-- // so that one byte is sent twice
	}
	return n, err
}

func (s *defectiveSocket) SetReadDeadline(t time.Time) error {
	if s.defect == expiresEarly && !t.IsZero() {
		t = t.Add(-time.Second)
	}
	return s.socket.SetReadDeadline(t)
}

func (s *defectiveSocket) SetWriteDeadline(t time.Time) error {
	if s.defect == ignoresWriteDeadline {
		return nil
	}
	s.writeDeadline = t
	return s.socket.SetWriteDeadline(t)
}

var hoard []any

// leak leaves one of everything that is counted.
func leak() {
	a, b, err := netshim.SocketPair("unix")
	if err == nil {
		_, err = syscall.Dup(syscall.Stderr) // the end of the hub cannot close this one
	}
	if err != nil { // in a spell without descriptors
		timeshim.AfterFunc(maxSpell, leak)
		return
	}
	hoard = []any{b, make([]byte, 4*heapSlack)}
	go func() { select {} }()
	greenlet.Spawn(func() error {
		return greenlet.Timeout(time.Hour, func() error { return netshim.WaitHangup(a) })
	})
}

package portable

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/greenhub/greenhub/internal/base/errno"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport"
)

const (
	maxPiece     = 32 << 10  // what one goroutine reads or writes
	peekSize     = 512       // what WaitReadable reads ahead
	maxReadAhead = 256 << 10 // what WaitHangup does, looking for the end

	// closePatience is how long a closed stream goes on sending what was counted as sent.
	closePatience = time.Minute
)

// A stream is a TCP or Unix connection.
type stream struct {
	sender
	unread     []byte
	spare      []byte // for a fetch that starts with nothing unread
	end        error  // what follows unread
	onHangup   func() // nil unless watching
	writeEnded bool
}

// halfCloser is a *net.TCPConn or a *net.UnixConn.
type halfCloser interface {
	CloseRead() error
	CloseWrite() error
}

func newStream(conn net.Conn) *stream {
	s := new(stream)
	s.init(conn)
	s.fetchedBytes = s.takenFromSystem
	return s
}

// takenFromSystem allows for all that a fetch under way may have read.
func (s *stream) takenFromSystem() int {
	if s.fetching {
		return len(s.unread) + maxPiece
	}
	return len(s.unread)
}

func (s *stream) fetchUpTo(size int) {
	var buf []byte
	if !s.fetching {
		if buf = s.spare; len(s.unread) > 0 || cap(buf) < size {
			buf = make([]byte, size)
		}
	}
	s.fetch(func() func() {
		n, err := s.conn.Read(buf[:size])
		return func() { s.keep(buf[:n], fetchFailure(err)) }
	})
}

func (s *stream) keep(data []byte, end error) {
	switch {
	case s.closed():
		if s.sending() && len(data) > 0 {
			s.abort() // as a kernel does; the peer may itself be waiting for us to read
		}
	case len(data) == 0:
	case len(s.unread) == 0:
		s.unread, s.spare = data, data
	default:
		s.unread = append(s.unread, data...)
	}
	if s.end == nil {
		s.end = end
	}
	s.pursueHangup()
}

// readable fetches up to size bytes, unless there is something to read already.
func (s *stream) readable(size int) bool {
	switch {
	case len(s.unread) > 0:
		return true
	case s.end != nil:
		return s.confirmEnd()
	}
	s.fetchUpTo(size)
	return false
}

// confirmEnd reports whether s.end is final. The system tells only one call of a reset, and then
// shows readers a clean end. If that call was a piece whose Write has returned, a Read must say so.
func (s *stream) confirmEnd() bool {
	if _, isTCP := s.conn.(*net.TCPConn); !isTCP || s.end != io.EOF { //nolint:errorlint // it is never wrapped
		return true
	}
	if s.sending() {
		if !severed(s.handle) {
			return true
		}
		s.after = append(s.after, s.gates[transport.Read].Wake) // the piece is about to fail
		return false
	}
	if !errors.Is(s.latest.err, errno.BrokenPipe) { // which follows a clean end
		s.end = cmp.Or(s.lateFailure(), s.end)
	}
	return true
}

func (s *stream) Read(p []byte) (n int, err error) {
	if len(p) == 0 {
		return 0, s.readNothing()
	}
	interrupted := s.awaitInput("read", func() bool {
		if !s.readable(min(len(p), maxPiece)) {
			return false
		}
		if n = copy(p, s.unread); n == 0 {
			err, s.end = s.end, io.EOF // a reset is reported once
		}
		s.unread = s.unread[n:]
		s.gates[transport.Read].Consumed(n)
		s.gates[transport.Read].WakeOnlookers() // there is room to read ahead again
		s.pursueHangup()
		return true
	})
	if interrupted != nil {
		return 0, interrupted
	}
	s.pacer.EndRead(core.Current(), p[:n])
	return n, err
}

func (s *stream) WaitReadable() error {
	return s.awaitInput("wait until readable", func() bool { return s.readable(peekSize) })
}

func (s *stream) BatchWrites(on bool) { s.pacer.BatchWrites(on) }
func (s *stream) Pacer() *wait.Pacer  { return &s.pacer }

func (s *stream) Write(p []byte) (int, error) {
	return s.send(p, maxPiece, s.conn.Write, func() error {
		if s.writeEnded {
			return os.NewSyscallError("write", errno.BrokenPipe)
		}
		return nil
	})
}

func (s *stream) Shutdown(dir transport.Direction) error {
	halves := s.conn.(halfCloser)
	return s.ifOpen(func() error {
		s.gates[dir].Changed()
		if dir == transport.Read {
			if !closeReadEndsFetch {
				s.keep(nil, io.EOF)
			}
			return halves.CloseRead()
		}
		s.writeEnded = true
		return s.closeWrite(halves)
	})
}

// Close lets a piece that was counted as sent go out first. Only a linger makes it wait for that.
func (s *stream) Close() error {
	var flushed chan struct{}
	var lost error
	err := s.shut(func() bool {
		if !s.sending() {
			if !s.latest.followed && s.lateFailure() != nil && !s.abortive {
				lost = s.undelivered(s.latest)
			}
			return false
		}
		if s.latest.orphan {
			s.follow(s.latest) // its Write may have been outside a hub
		}
		switch {
		case len(s.unread) > 0 || s.abortive:
			s.abort()
		case s.linger > 0:
			s.flushWithin(s.linger)
			flushed = make(chan struct{})
			s.after = append(s.after, s.resetIfCut, func() { close(flushed) })
			return true
		default:
			s.flushWithin(closePatience)
		}
		s.after = append(s.after, s.resetIfCut, s.closeInBackground)
		return true
	})
	if flushed == nil {
		return cmp.Or(lost, err)
	}
	return s.offHub(func() error {
		<-flushed
		return s.handle.Close()
	})
}

func (s *stream) flushWithin(limit time.Duration) {
	_ = s.conn.SetWriteDeadline(time.Now().Add(limit))
	s.fetchUpTo(1) // see keep
}

// abort ends the send under way.
func (s *stream) abort() { _ = s.conn.SetWriteDeadline(time.Unix(1, 0)) }

// resetIfCut keeps the peer from taking part of the data for the whole.
func (s *stream) resetIfCut() {
	if tcp, ok := s.conn.(*net.TCPConn); ok && s.latest.err != nil {
		_ = tcp.SetLinger(0)
	}
}

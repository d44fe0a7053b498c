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
	"github.com/greenhub/greenhub/internal/transport/offhub"
)

const (
	maxPiece     = 32 << 10  // what one goroutine reads or writes
	peekSize     = 512       // what WaitReadable reads ahead
	maxReadAhead = 256 << 10 // what WaitHangup reads ahead, looking for the end

	// closeFlushLimit is how long a closed stream goes on sending what was counted as sent.
	closeFlushLimit = time.Minute
)

// A stream is a TCP or Unix connection.
type stream struct {
	sender
	input      offhub.Reader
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
	s.input.Init(&s.mu, s.receive, s.receiveEnded)
	s.fetcher = &s.input
	s.fetchedBytes = s.takenFromSystem
	return s
}

// takenFromSystem allows for all that a fetch under way may have read.
func (s *stream) takenFromSystem() int {
	if s.fetching() {
		return s.input.Len() + maxPiece
	}
	return s.input.Len()
}

// fetchUpTo makes sure that a goroutine is waiting for input. The caller holds the lock.
func (s *stream) fetchUpTo(size int) {
	s.prepareFetch()
	s.input.Fetch(size)
}

// receive waits for input. It runs off the hub.
func (s *stream) receive(buf []byte) (int, error) {
	n, err := s.conn.Read(buf)
	if gaveUp(err) {
		return n, nil
	}
	return n, bare(err)
}

// receiveEnded runs under the lock after each fetch, which brought n bytes.
func (s *stream) receiveEnded(n int) {
	s.fetchEnded()
	// A kernel, too, stops sending when a closed socket gets input. The peer may itself be waiting
	// for us to read.
	inputAfterClose := s.closed() && n > 0
	if inputAfterClose && s.sending() {
		s.abort()
	}
	s.checkHangup()
}

// readable fetches up to size bytes, unless there is something to read already.
func (s *stream) readable(size int) bool {
	switch {
	case s.input.Len() > 0:
		return true
	case s.input.Err() != nil:
		return s.confirmEnd()
	}
	s.fetchUpTo(size)
	return false
}

// confirmEnd reports whether the input's error is final. The system tells only one call of a reset,
// and then shows readers a clean end. If that call was a piece whose Write has returned, a Read
// must say so.
func (s *stream) confirmEnd() bool {
	_, isTCP := s.conn.(*net.TCPConn)
	if !isTCP || s.input.Err() != io.EOF { //nolint:errorlint // it is never wrapped
		return true
	}
	if s.sending() {
		if !severed(s.handle) {
			return true
		}
		s.after = append(s.after, s.gates[transport.Read].Wake) // the piece is about to fail
		return false
	}
	if !errors.Is(s.latest.err, errno.BrokenPipe) { // that error follows a clean end
		s.input.SetErr(cmp.Or(s.lateFailure(), io.EOF))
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
		n = s.input.Take(p)
		if n == 0 {
			err = s.input.Err()
			s.input.SetErr(io.EOF) // a reset is reported once
		}
		s.gates[transport.Read].Consumed(n)
		s.gates[transport.Read].WakeOnlookers() // there is room to read ahead again
		s.checkHangup()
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
				s.input.SetErr(cmp.Or(s.input.Err(), io.EOF))
				s.checkHangup()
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
			nobodyWasTold := !s.latest.followed && s.lateFailure() != nil
			if nobodyWasTold && !s.abortive {
				lost = s.undelivered(s.latest)
			}
			return false
		}
		if s.latest.unreported {
			s.follow(s.latest) // its Write may have been outside a hub
		}
		switch {
		case s.input.Len() > 0 || s.abortive:
			s.abort()
		case s.linger > 0:
			s.flushWithin(s.linger)
			flushed = make(chan struct{})
			s.after = append(s.after, s.resetIfCut, func() { close(flushed) })
			return true
		default:
			s.flushWithin(closeFlushLimit)
		}
		s.after = append(s.after, s.resetIfCut, s.closeInBackground)
		return true
	})
	if flushed == nil {
		return cmp.Or(lost, err)
	}
	return s.closeOffHub(func() error {
		<-flushed
		return s.handle.Close()
	})
}

// flushWithin gives the piece under way that long to go out.
func (s *stream) flushWithin(limit time.Duration) {
	_ = s.conn.SetWriteDeadline(time.Now().Add(limit))
	s.fetchUpTo(1) // so that receiveEnded hears of input
}

// abort ends the send under way.
func (s *stream) abort() { _ = s.conn.SetWriteDeadline(time.Unix(1, 0)) }

// resetIfCut keeps the peer from taking part of the data for the whole.
func (s *stream) resetIfCut() {
	if tcp, ok := s.conn.(*net.TCPConn); ok && s.latest.err != nil {
		_ = tcp.SetLinger(0)
	}
}

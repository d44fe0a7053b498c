package server

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/fault"
)

// A service is the life cycle that Stream and Datagram share. The crew's lock guards it.
type service struct {
	crew
	shifts   []*shift
	taking   int           // shifts that may still start a handler
	stopping bool          // Shutdown has been called
	grace    time.Duration // by its first caller

	// What the shutdown has cut off, apart from handlers.
	unserved    int  // taken from a socket, and never started
	backlogLost bool // others were still in a socket
}

// A shift is one call of Serve.
type shift struct {
	stop func(error) // makes it drain its intake
	cut  func(error) // ends that too
	size int         // its share of the crew
}

// An intake is where a shift's work comes from.
type intake struct {
	socket any // may be a pender
	// next waits for a connection or datagram, and returns a worker for it that has not started.
	next func() (*worker, error)
	// stopped is called, perhaps twice, once next no longer will be, and finished once the handlers have ended too.
	stopped, finished func()
}

// checkServe rejects what no Serve call can work with.
func checkServe(hasHandler bool, limit int, socket io.Closer) error {
	switch socket.(type) {
	case *net.TCPListener, *net.UnixListener, *net.UDPConn, *net.UnixConn, *net.IPConn:
		return fmt.Errorf("server: a %T would stall the hub; make the socket with package netshim", socket)
	}
	switch {
	case !core.Current().IsGreenlet():
		return errors.New("server: Serve called outside a greenlet; wrap the caller in hub.Run, or use Hub.Do")
	case !hasHandler:
		return errors.New("server: Handler is nil; set it before calling Serve")
	case limit < 0:
		return fmt.Errorf("server: Limit is %d; use a positive number, or 0 for no limit", limit)
	}
	return nil
}

// serve runs one shift, and leaves nothing of it behind even if in panics.
func (s *service) serve(in intake, limit int) error {
	sh := new(shift)
	idle := func() bool { return sh.size == 0 }
	defer func() {
		s.evict(func(w *worker) bool { return w.shift == sh }, idle)
		in.finished()
		s.update(func() { s.shifts = slices.DeleteFunc(s.shifts, func(other *shift) bool { return other == sh }) })
	}()
	err := core.WithCancel(func(cut func(error)) error {
		defer s.update(func() { s.taking-- })
		defer in.stopped()
		var held []*worker
		late := false
		err := core.WithCancel(func(stop func(error)) (err error) {
			sh.stop, sh.cut = stop, cut
			s.update(func() { s.shifts, s.taking, late = append(s.shifts, sh), s.taking+1, s.stopping })
			if !late {
				held, err = s.take(sh, in, limit)
			}
			return err
		})
		if late || !s.isStopping() {
			for _, w := range held {
				w.hangUp()
			}
			return err
		}
		// The grace is fixed by now. Shutdown reports what a cancellation cuts off.
		if err = s.drain(sh, in, limit, s.grace, held); core.Current().Cancelled() != nil || errors.Is(err, errStopped) {
			return nil
		}
		return err
	})
	if !s.isStopping() {
		return err
	}
	return cmp.Or(s.wait("Serve, for Shutdown", idle), err)
}

// take starts handlers until the intake fails for good. held is a worker that found no room by then.
func (s *service) take(sh *shift, in intake, limit int) (held []*worker, err error) {
	var retry backoff
	for {
		s.mu.Lock()
		err := s.awaitRoom(limit)
		s.mu.Unlock()
		if err != nil {
			return nil, err
		}
		w, err := in.next()
		if err != nil {
			if err = retry.after(err); err != nil {
				return nil, err
			}
			continue
		}
		retry.reset()
		w.shift = sh
		if err := s.start(w, limit); err != nil { // another shift may have taken the room
			return []*worker{w}, err
		}
	}
}

func (s *service) isStopping() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stopping
}

func (s *service) shutdown(grace time.Duration) error {
	caller := core.Current()
	if caller.InCallback() {
		return fault.ErrCannotBlock
	}
	var shifts []*shift
	s.update(func() {
		if !s.stopping {
			s.stopping, s.grace = true, grace
		}
		shifts = slices.Clone(s.shifts)
	})
	for _, sh := range shifts {
		sh.stop(fault.KillError(errStopped))
	}

	// A handler that shuts its server down can wait neither for itself nor for its Serve.
	spared := len(s.pick(func(w *worker) bool { return w.task == caller }))
	s.update(func() { s.excused += spared })
	defer s.update(func() { s.excused -= spared })
	drained := func() bool {
		if spared > 0 {
			return s.taking == 0 && s.size == s.excused
		}
		return len(s.shifts) == 0
	}
	expired, err := core.Timeout(grace, false, func() error { return s.wait("Shutdown", drained) })
	killed := 0
	if err != nil {
		s.update(func() { s.disbanded = true })
		for _, sh := range shifts {
			sh.cut(fault.KillError(errStopped))
		}
		killed = s.evict(func(w *worker) bool { return w.task != caller }, drained)
	}
	switch lost := s.losses(killed); {
	case lost == "" && expired:
		return nil
	case lost == "":
		return err
	case err != nil && !expired:
		return fmt.Errorf("server: cut off %s: %w", lost, err)
	default:
		return graceError(grace, lost)
	}
}

// losses says what the shutdown has cut off, or nothing.
func (s *service) losses(killed int) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var lost []string
	if killed > 0 {
		lost = append(lost, fmt.Sprintf("%d handlers", killed))
	}
	if s.unserved > 0 {
		lost = append(lost, fmt.Sprintf("%d waiting clients", s.unserved))
	}
	if s.backlogLost {
		lost = append(lost, "the clients in the backlog")
	}
	return strings.Join(lost, " and ")
}

// handlerError says whose handler failed. The end of a stream is no failure.
func handlerError(peer net.Addr, err error) error {
	if err == nil || err == io.EOF { //nolint:errorlint // a wrapped EOF is one that the handler minded
		return nil
	}
	return fmt.Errorf("server: handling %v: %w", peer, err)
}

package server

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/greenhub/greenhub/internal/sched"
)

// A service is the life cycle that Stream and Datagram share. The crew's lock guards it.
type service struct {
	crew
	shifts   []*shift
	taking   int  // shifts that may still start a handler
	stopping bool // Shutdown has been called
}

// A shift is one call of Serve.
type shift struct {
	stop func(error) // cancels its intake
	size int         // its share of the crew
}

// An intake is where a shift's work comes from.
type intake struct {
	// next waits for a connection or datagram, and returns a worker for it that has not started.
	next func() (*worker, error)
	// stopped is called once next no longer will be, and finished once the handlers have ended too.
	stopped, finished func()
}

// checkServe rejects what no Serve call can work with.
func checkServe(hasHandler bool, limit int, socket io.Closer) error {
	switch socket.(type) {
	case *net.TCPListener, *net.UnixListener, *net.UDPConn, *net.UnixConn, *net.IPConn:
		return fmt.Errorf("server: a %T would stall the hub; make the socket with package netshim", socket)
	}
	switch {
	case !sched.Current().IsGreenlet():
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
	err := sched.WithCancel(func(cancel func(error)) error {
		sh.stop = cancel
		late := false
		s.update(func() { s.shifts, s.taking, late = append(s.shifts, sh), s.taking+1, s.stopping })
		defer s.update(func() { s.taking-- })
		defer in.stopped()
		if late {
			return nil
		}
		return s.take(sh, in, limit)
	})
	if !s.isStopping() {
		return err
	}
	return s.wait("Serve, for Shutdown", idle)
}

// take starts handlers until the intake fails for good.
func (s *service) take(sh *shift, in intake, limit int) error {
	var retry backoff
	for {
		s.mu.Lock()
		err := s.awaitRoom(limit)
		s.mu.Unlock()
		if err != nil {
			return err
		}
		w, err := in.next()
		if err != nil {
			if err = retry.after(err); err != nil {
				return err
			}
			continue
		}
		retry.reset()
		w.shift = sh
		if err := s.start(w, limit); err != nil { // another shift may have taken the room
			return err
		}
	}
}

func (s *service) isStopping() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stopping
}

func (s *service) shutdown(grace time.Duration) error {
	caller := sched.Current()
	if sched.InHub() && !caller.IsGreenlet() {
		return sched.ErrCannotBlock
	}
	var shifts []*shift
	s.update(func() { s.stopping, shifts = true, slices.Clone(s.shifts) })
	for _, sh := range shifts {
		sh.stop(sched.KillError(errStopped))
	}

	// A handler that shuts its server down can wait neither for itself nor for its Serve.
	spared := len(s.pick(func(w *worker) bool { return w.task == caller }))
	drained := func() bool { return s.taking == 0 && s.size == spared && (spared > 0 || len(s.shifts) == 0) }
	expired, err := sched.Timeout(grace, false, func() error { return s.wait("Shutdown", drained) })
	if err == nil {
		return nil
	}
	s.update(func() { s.disbanded = true })
	killed := s.evict(func(w *worker) bool { return w.task != caller }, drained)
	switch {
	case !expired:
		return err
	case killed > 0:
		return graceError(grace, fmt.Sprintf("%d handlers", killed))
	}
	return nil
}

// handlerError says whose handler failed. The end of a stream is no failure.
func handlerError(peer net.Addr, err error) error {
	if err == nil || err == io.EOF { //nolint:errorlint // a wrapped EOF is one that the handler minded
		return nil
	}
	return fmt.Errorf("server: handling %v: %w", peer, err)
}

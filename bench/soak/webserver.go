package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"strconv"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/timeshim"
)

// configureHTTP leaves hangs to the watchdog, and failures to the clients: false
// starts and spells without descriptors would fill the log.
func configureHTTP(s *http.Server) {
	s.ReadHeaderTimeout = time.Hour
	s.IdleTimeout = time.Hour
	s.ErrorLog = log.New(io.Discard, "", 0)
}

// ServeHTTP acts the server's part of the request that the path names.
func (s *side) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.watch(func(e *endpoint) error {
		var id uint64
		var n int
		if _, err := fmt.Sscanf(r.URL.Path, "/%d/%d", &id, &n); err != nil {
			return fmt.Errorf("the path %q: %w", r.URL.Path, err)
		}
		e.follow(id)
		q := e.script.request(n)
		e.stage = fmt.Sprintf("in request %d", n)
		e.due = q.size[clientRole]
		e.received.key = q.keys[clientRole]
		e.sent.key = q.keys[serverRole]
		if n < len(e.script.rounds) {
			return e.respond(w, r, q)
		}
		return e.countIfNil(lastRequestFaults[e.script.finale], e.respondLast(w, r, q))
	})
}

func (e *endpoint) respond(w http.ResponseWriter, r *http.Request, q request) error {
	if err := e.readWhole(r.Body, q.slow); err != nil {
		return err
	}
	size := q.size[serverRole]
	if q.chunked[serverRole] {
		if err := e.flushBody(w, size/2); err != nil {
			return err
		}
	} else {
		w.Header().Set("Content-Length", strconv.Itoa(size))
	}
	return e.writeBody(w, size-e.sent.offset)
}

// respondLast is the server's part of the finale.
func (e *endpoint) respondLast(w http.ResponseWriter, r *http.Request, q request) error {
	switch e.script.finale {
	case lastCloses, lastHalfCloses:
		return e.respond(w, r, q)
	case lastUploadCut:
		if e.readBody(r.Body, false) == nil {
			return errors.New("an upload that was cut off looks whole")
		}
		return nil
	}
	if err := e.readWhole(r.Body, false); err != nil {
		return err
	}
	if err := e.flushBody(w, q.size[serverRole]); err != nil {
		if e.script.finale == lastDownloadCut || e.script.finale == lastWaitCut {
			return unlessPeerLeft(err)
		}
		return err
	}
	endless := func() (err error) {
		for err == nil {
			err = e.writeBody(w, writeBuffer)
		}
		return err
	}
	switch e.script.finale {
	case lastDownloadCut:
		return unlessPeerLeft(endless())
	case lastWaitCut:
		err := greenlet.WithContext(r.Context(), func() error { return timeshim.Sleep(time.Hour) })
		if r.Context().Err() == nil {
			return errors.Join(errors.New("the wait ended before the request's context"), err)
		}
		return nil
	case lastKilled:
		self := greenlet.Current()
		defer timeshim.AfterFunc(moment(e.rand), func() { self.KillCause(errScriptedKill) }).Stop()
		if err := endless(); !errors.Is(err, errScriptedKill) {
			return err
		}
		return nil
	default:
		_, err := byTimeout.run(moment(e.rand), nil, endless)
		return err
	}
}

func (e *endpoint) writeBody(w io.Writer, size int) error {
	n, err := w.Write(e.sent.peek(size))
	e.sent.offset = e.sent.offset + n
	e.idle = 0
	return err
}

func (e *endpoint) flushBody(w http.ResponseWriter, size int) error {
	if err := e.writeBody(w, size); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}

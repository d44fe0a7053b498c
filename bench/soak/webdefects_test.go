//go:build linux

package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
)

// spoil plants a defect between the HTTP server and its handler.
func (d defect) spoil(h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch d {
		case flipsByte, hidesCutUpload, endsBodyEarly:
			r.Body = defectiveBody{r.Body, d}
		case flipsReplyByte, completesCutReply:
			w = defectiveWriter{w, d}
		case answersWrongly:
			if strings.HasSuffix(r.URL.Path, "/2") {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		case hidesHangUp:
			r = r.WithContext(context.WithoutCancel(r.Context()))
		}
		h.ServeHTTP(w, r)
	})
}

type defectiveBody struct {
	io.ReadCloser
	defect defect
}

func (b defectiveBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	switch {
	case b.defect == flipsByte && n > 0:
		p[n/2] ^= 1
	case b.defect == endsBodyEarly, b.defect == hidesCutUpload && errors.Is(err, io.ErrUnexpectedEOF):
		err = io.EOF
	}
	return n, err
}

type defectiveWriter struct {
	http.ResponseWriter
	defect defect
}

func (w defectiveWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w defectiveWriter) Write(p []byte) (n int, err error) {
	if w.defect == flipsReplyByte && len(p) > 0 {
		p[0] ^= 1
	}
	if err := greenlet.Cancelled(); err != nil {
		return 0, err // and the server never hears of it
	}
	err = greenlet.Shield(func() (err error) {
		n, err = w.ResponseWriter.Write(p)
		return err
	})
	return n, err
}

func TestDefectsOverOtherProtocolsAreCaught(t *testing.T) {
	for name, test := range map[string]struct {
		protocol Protocol
		defect   defect
		want     string
	}{
		"TLS byte":       {overTLS, flipsByte, `server: wrong byte at offset \d+`},
		"request byte":   {overHTTPS, flipsByte, `server: wrong byte at offset \d+`},
		"reply byte":     {overHTTP, flipsReplyByte, `client: wrong byte at offset \d+`},
		"short body":     {overHTTP, endsBodyEarly, `server: a body of \d+ bytes ended cleanly`},
		"status":         {overHTTP, answersWrongly, `client: request 2 got the status 503`},
		"cut-off upload": {overHTTP, hidesCutUpload, `server: an upload that was cut off looks whole`},
		"cut-off reply":  {overHTTP, completesCutReply, `client: a reply that was cut off looks whole`},
		"unseen hang-up": {overHTTP, hidesHangUp, `server: hang: no byte has moved`},
		"surplus":        {overHTTP, trailsReply, `client: the last reply was not followed by a clean end`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := soakUntilCaught(test.defect)
			c.Protocols = []Protocol{test.protocol}
			if test.defect == hidesHangUp {
				c.HangLimit = 2 * time.Second
			}
			wantFailure(t, soak(c, io.Discard), test.want)
		})
	}
}

// trailingSocket finds a byte where the stream ends.
type trailingSocket struct {
	socket
	last bool // the request that closes the connection has been sent
}

func (s *trailingSocket) Write(p []byte) (int, error) {
	s.last = strings.Contains(string(p), "Connection: close")
	return s.socket.Write(p)
}

func (s *trailingSocket) Read(p []byte) (int, error) {
	n, err := s.socket.Read(p)
	if s.last && errors.Is(err, io.EOF) {
		return 1, nil
	}
	return n, err
}

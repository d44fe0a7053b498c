// Package h1 serves HTTP/1 on a connection's own greenlet. Package net/http parses the
// requests, and the responses are framed here, as its server would frame them.
package h1

import (
	"cmp"
	"log"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
)

// A Server is what the connections of one listener share. A time that is not positive is no limit.
type Server struct {
	// Config gives the log, the header size, and the times for a header, an idle
	// connection, a whole request and a whole response.
	Config  *http.Server
	Handler http.Handler
	// Mux is the ServeMux that Handler passes each request to, if that is known.
	Mux *http.ServeMux
	// Progress bounds each wait for more of a body, or for the client to take more, where no deadline is set.
	Progress time.Duration
	// NewRequest prepares the greenlet of a request before it starts.
	NewRequest func(*core.Task)
	// NoKeepAlive ends each connection after one request.
	NoKeepAlive bool

	date atomic.Pointer[date]
}

// A date is the Date field for one second.
type date struct {
	second int64
	field  string
}

func (s *Server) dateField(now time.Time) string {
	d := s.date.Load()
	if d == nil || d.second != now.Unix() {
		d = &date{now.Unix(), "Date: " + now.UTC().Format(http.TimeFormat) + "\r\n"}
		s.date.Store(d)
	}
	return d.field
}

// headerLimit allows, as net/http does, for a read that goes past the header's end.
func (s *Server) headerLimit() int {
	return cmp.Or(max(s.Config.MaxHeaderBytes, 0), http.DefaultMaxHeaderBytes) + readSize
}

// logf tells of a handler's misuse of its writer.
func (s *Server) logf(format string, args ...any) {
	cmp.Or(s.Config.ErrorLog, log.Default()).Printf(format, args...)
}

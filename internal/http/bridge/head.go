package bridge

import (
	"io"
	"maps"
	"net/http"
	"strings"
)

// A head is a status and the header as it was when the status was chosen.
type head struct {
	status int
	header http.Header
}

// writeHead passes h to net/http. It runs off the hub, as do setHeader and askToClose.
func (x *exchange) writeHead(h head) {
	x.setHeader(h.header)
	isHTTP1Upload := x.request.ProtoMajor == 1 && x.request.ContentLength != 0
	if isHTTP1Upload && h.status == http.StatusRequestEntityTooLarge {
		forbidReuse(x.outer) // the handler's http.MaxBytesReader cannot reach net/http's writer
	}
	if h.status >= http.StatusOK {
		x.askToClose()
	}
	x.outer.WriteHeader(h.status)
}

func (x *exchange) setHeader(header http.Header) {
	outer := x.outer.Header()
	clear(outer)
	maps.Copy(outer, header)
}

// askToClose sends a client elsewhere during a shutdown. HTTP/2 turns the header into a GOAWAY.
//
// It also gives up on a stalled HTTP/1 upload: to reuse the connection, net/http would wait for the
// rest of the body before it sent the head.
func (x *exchange) askToClose() {
	stalledOnHTTP1 := x.stalled.Load() && x.request.ProtoMajor == 1
	if x.stopping() || stalledOnHTTP1 {
		x.outer.Header().Set("Connection", "close")
	}
}

// forbidReuse makes net/http close an HTTP/1 connection after this response, even if the header has
// been sent. An interrupted read cancels the connection's context, and leaves body behind that would
// be taken for the next request. Overrunning a MaxBytesReader is the only public way to ask.
func forbidReuse(w http.ResponseWriter) {
	for {
		wrapper, ok := w.(interface{ Unwrap() http.ResponseWriter })
		if !ok {
			break
		}
		w = wrapper.Unwrap()
	}
	_, _ = http.MaxBytesReader(w, io.NopCloser(strings.NewReader("x")), 0).Read(make([]byte, 1))
}

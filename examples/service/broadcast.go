package main

import (
	"bufio"
	"bytes"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/gorilla/websocket"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/syncshim"
)

const (
	maxBehind    = 256              // writes that a client may have waiting
	writeTimeout = 10 * time.Second // for each of them
)

// A broadcast is a set of WebSocket clients. Its zero value is empty and open.
type broadcast struct {
	clients map[*websocket.Conn]*outbox
	closed  bool
}

// send never switches, so no client can delay its caller.
func (b *broadcast) send(message any) {
	for conn := range b.clients {
		_ = conn.WriteJSON(message) // the outbox drops a client that it has no room for
	}
}

// close says goodbye to every client, now and from now on.
func (b *broadcast) close() {
	b.closed = true
	for conn, out := range b.clients {
		_ = conn.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseGoingAway, ""))
		out.queue.Close()
	}
}

func (b *broadcast) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	out := &outbox{queue: syncshim.NewQueue[[]byte](maxBehind)}
	conn, err := new(websocket.Upgrader).Upgrade(hijacker{w, out}, r, nil)
	if err != nil {
		return // Upgrade has answered
	}
	conn.SetReadLimit(1 << 10)
	if b.clients == nil {
		b.clients = map[*websocket.Conn]*outbox{}
	}
	b.clients[conn] = out
	defer delete(b.clients, conn)
	if b.closed {
		b.close()
	}
	reader := greenlet.Spawn(func() error {
		defer out.queue.Close()
		for { // reading answers pings, and notices the end
			if _, _, err := conn.NextReader(); err != nil {
				return nil
			}
		}
	})
	out.drain()
	_ = conn.Close()
	_ = reader.Join() // the close has ended it
}

// An outbox is a connection whose Write never parks. gorilla writes under a native lock, which
// its reader also takes to answer a ping. If a write to a slow client parked there, the next
// to want the lock would stall the hub. So the queue goes below the library, not above it.
type outbox struct {
	net.Conn
	queue *syncshim.Queue[[]byte]
}

func (o *outbox) Write(p []byte) (int, error) {
	if err := o.queue.TryPut(bytes.Clone(p)); err != nil {
		if o.queue.Len() == maxBehind {
			slog.Warn("dropped a slow client", "address", o.RemoteAddr())
			_ = o.Close()
		}
		return 0, err
	}
	return len(p), nil
}

// SetWriteDeadline leaves the deadline to drain.
func (o *outbox) SetWriteDeadline(time.Time) error { return nil }

// drain sends what is queued, until the queue is closed and empty or the client fails.
func (o *outbox) drain() {
	for p, err := range o.queue.All() {
		if err != nil || o.Conn.SetWriteDeadline(time.Now().Add(writeTimeout)) != nil {
			return
		}
		if _, err := o.Conn.Write(p); err != nil {
			return
		}
	}
}

// A hijacker hands its connection over inside an outbox.
type hijacker struct {
	http.ResponseWriter
	out *outbox
}

func (h hijacker) Hijack() (_ net.Conn, buffers *bufio.ReadWriter, err error) {
	h.out.Conn, buffers, err = http.NewResponseController(h.ResponseWriter).Hijack()
	return h.out, buffers, err
}

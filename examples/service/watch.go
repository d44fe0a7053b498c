package main

import (
	"errors"
	"net/http"
	"time"

	"github.com/gorilla/websocket"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/syncshim"
)

const (
	maxBehind     = 256             // changes that may wait for one client
	clientTimeout = 2 * time.Second // for it to take a message, or to answer a goodbye
)

// watchers has a queue of changes for each WebSocket client of a hub.
type watchers map[*syncshim.Queue[price]]bool

// tell never waits, so no client can delay a change. A client that is too far behind is disconnected.
func (w watchers) tell(change price) {
	for changes := range w {
		if changes.TryPut(change) != nil {
			changes.Close()
		}
	}
}

// watch sends every change of a price to a WebSocket client.
func (s *shop) watch(w http.ResponseWriter, r *http.Request) {
	changes := syncshim.NewQueue[price](maxBehind)
	s.watchers[changes] = true // before the handshake, so that no later change is missed
	defer delete(s.watchers, changes)

	conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered
	}
	defer conn.Close()
	conn.SetReadLimit(maxMessage)
	reader := greenlet.Spawn(func() error {
		for { // reading answers pings, and notices the end
			if _, _, err := conn.NextReader(); err != nil {
				return nil
			}
		}
	})

	code := s.relay(changes, conn, reader)
	_ = greenlet.Timeout(clientTimeout, func() error { // the client may be gone already
		if err := conn.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(code, "")); err != nil {
			return err
		}
		return reader.Wait()
	})
}

// relay sends changes until the server stops or the client leaves or lags, and returns the code to close with.
func (s *shop) relay(changes *syncshim.Queue[price], conn *websocket.Conn, reader *greenlet.Greenlet) int {
	var change price
	stopping := syncshim.Ready(s.server.WhenStopping())
	left := syncshim.Ready(reader)
	changed := changes.Into(&change)
	for {
		first, err := syncshim.Select(changed, stopping, left)
		if errors.Is(err, syncshim.ErrClosed) {
			return websocket.CloseTryAgainLater
		}
		if err != nil || first != 0 {
			return websocket.CloseGoingAway
		}
		if err := greenlet.Timeout(clientTimeout, func() error { return conn.WriteJSON(change) }); err != nil {
			return websocket.CloseTryAgainLater
		}
	}
}

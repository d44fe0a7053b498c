package websockets

import (
	"errors"
	"net/http"
	"testing"

	gorilla "github.com/gorilla/websocket"

	"github.com/greenhub/greenhub/compat/internal/host"
	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/syncshim"
)

func withGorilla(serve func(*gorilla.Conn) error) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		conn, err := new(gorilla.Upgrader).Upgrade(w, r, nil)
		if err != nil {
			return err
		}
		defer conn.Close()
		return serve(conn)
	}
}

func TestGorillaWithOneReaderAndOneWriter(t *testing.T) {
	eachTransport(t, func(t *testing.T, tr transport) {
		client, outcome := tr.connect(t, withGorilla(func(conn *gorilla.Conn) error {
			var echoes syncshim.Queue[[]byte]
			return greenlet.Scope(func(g *greenlet.Group) error {
				g.Spawn(func() error {
					for echo, err := range echoes.All() {
						if err := errors.Join(err, conn.WriteMessage(gorilla.TextMessage, echo)); err != nil {
							return err
						}
					}
					return nil
				})
				defer echoes.Close()
				for {
					_, message, err := conn.ReadMessage()
					if gorilla.IsCloseError(err, gorilla.CloseNormalClosure) {
						return nil
					}
					if err := errors.Join(err, echoes.Put(message)); err != nil {
						return err
					}
				}
			})
		}))
		pingAndEcho(t, client)
		check(t, host.Await(t, outcome))
	})
}

// A feed gives way with gorilla's lock held, so a reader that met a ping then would stall the hub
// for a second, and drop its pong.
func TestGorillaFeedSharesTheHubButNotWithItsReader(t *testing.T) {
	const events, perPing = 20_000, 100
	eachTransport(t, func(t *testing.T, tr transport) {
		client, outcome := tr.connect(t, withGorilla(func(conn *gorilla.Conn) error {
			reader, err := leaveWaiting(func() { _, _, _ = conn.ReadMessage() })
			othersRan := false
			greenlet.Spawn(func() error { othersRan = true; return nil })
			for i := 0; i < events && err == nil; i++ {
				err = conn.WriteMessage(gorilla.TextMessage, nil)
			}
			if !othersRan {
				err = errors.Join(err, errors.New("the feed kept the hub"))
			}
			return errors.Join(err, reader.Join())
		}))
		pongs := 0
		client.SetPongHandler(func(string) error { pongs++; return nil })
		for i := range events {
			_, _, err := client.ReadMessage()
			check(t, err)
			if i%perPing == 0 {
				check(t, client.WriteMessage(gorilla.PingMessage, nil))
			}
		}
		check(t, client.WriteMessage(gorilla.TextMessage, nil))
		_, _, _ = client.ReadMessage() // takes the last pongs, and ends when the server closes
		check(t, host.Await(t, outcome))
		if pongs != events/perPing {
			t.Errorf("%d of %d pings were answered", pongs, events/perPing)
		}
	})
}

// The writer parks with gorilla's lock, a channel, and the reader needs that for its pong.
func TestGorillaPongToAClientThatDoesNotReadNeedsPatch(t *testing.T) {
	t.Parallel()
	client, outcome := plain.connect(t, withGorilla(func(conn *gorilla.Conn) error {
		if _, err := leaveWaiting(func() { _ = conn.WriteMessage(gorilla.BinaryMessage, tooMuch) }); err != nil {
			return err
		}
		verdict := errors.New("no ping came")
		pong := conn.PingHandler()
		conn.SetPingHandler(func(data string) error {
			verdict = needsPatch(func() { _ = pong(data) })
			return nil
		})
		_, _, err := conn.ReadMessage()
		return errors.Join(err, verdict)
	}))
	check(t, errors.Join(client.WriteMessage(gorilla.PingMessage, nil), client.WriteMessage(gorilla.TextMessage, nil)))
	check(t, host.Await(t, outcome))
}

package websockets

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	coder "github.com/coder/websocket"

	"github.com/greenhub/greenhub/compat/internal/host"
	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/monkey"
)

func withCoder(serve func(context.Context, *coder.Conn) error) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		conn, err := coder.Accept(w, r, nil)
		if err != nil {
			return err
		}
		defer func() { _ = conn.CloseNow() }() // it fails after a closing handshake
		return serve(r.Context(), conn)
	}
}

func TestCoderInOneGreenlet(t *testing.T) {
	eachTransport(t, func(t *testing.T, tr transport) {
		client, outcome := tr.connect(t, withCoder(func(ctx context.Context, conn *coder.Conn) error {
			for {
				kind, message, err := conn.Read(ctx)
				if coder.CloseStatus(err) == coder.StatusNormalClosure {
					return nil
				}
				if err := errors.Join(err, conn.Write(ctx, kind, message)); err != nil {
					return err
				}
			}
		}))
		pingAndEcho(t, client)
		check(t, host.Await(t, outcome))
	})
}

// coderNeedsPatch makes a call while another greenlet is parked in the library, and the client is silent.
func coderNeedsPatch(t *testing.T, parked, call func(context.Context, *coder.Conn)) {
	t.Parallel()
	_, outcome := plain.connect(t, withCoder(func(ctx context.Context, conn *coder.Conn) error {
		other, err := leaveWaiting(func() { parked(ctx, conn) })
		if err != nil {
			return err
		}
		limited, cancel := context.WithTimeout(ctx, time.Second) // which ends the native wait
		defer cancel()
		verdict := needsPatch(func() { call(limited, conn) })
		return errors.Join(verdict, greenlet.KillAll(other)) // or CloseNow would wait for it natively
	}))
	check(t, host.Await(t, outcome))
}

func read(ctx context.Context, conn *coder.Conn)  { _, _, _ = conn.Read(ctx) }
func flood(ctx context.Context, conn *coder.Conn) { _ = conn.Write(ctx, coder.MessageBinary, tooMuch) }

func TestCoderSecondWriterNeedsPatch(t *testing.T) { coderNeedsPatch(t, flood, flood) }

func TestCoderPingNeedsPatch(t *testing.T) {
	coderNeedsPatch(t, read, func(ctx context.Context, conn *coder.Conn) { _ = conn.Ping(ctx) })
}

func TestCoderCloseBesideAReaderNeedsPatch(t *testing.T) {
	if !monkey.Patched() {
		t.Skip("nothing would end the native wait for the reader's lock")
	}
	coderNeedsPatch(t, read, func(_ context.Context, conn *coder.Conn) { _ = conn.Close(coder.StatusNormalClosure, "") })
}

package netshim

import (
	"errors"
	"io"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit/testcert"
)

// crypto/tls cannot be made to request key updates, so plain records stand in for the replies that
// a flood of them would leave in the outbox.
func TestTLSReadSendsOutputThatPilesUp(t *testing.T) {
	t.Parallel()
	serverConfig, clientConfig := testcert.New(t)
	hubtest.Run(t, func() {
		a, b, err := SocketPair("unix")
		if err != nil {
			t.Fatal(err)
		}
		c, peer := TLSClient(a, clientConfig), TLSServer(b, serverConfig)
		defer a.Close()
		defer b.Close()
		answer := greenlet.Spawn(func() error {
			_, readErr := io.CopyN(io.Discard, peer, tlsBacklog)
			_, writeErr := peer.Write([]byte("x"))
			return errors.Join(readErr, writeErr)
		})
		err = greenlet.Timeout(tlsCloseLimit, func() error {
			if err := c.Handshake(); err != nil {
				return err
			}
			_, writeErr := c.engine.Write(make([]byte, tlsBacklog))
			_, readErr := c.Read(make([]byte, 1))
			return errors.Join(writeErr, readErr, answer.Join())
		})
		if err != nil || c.wire.held() != 0 {
			t.Errorf("%v, with %d bytes still held", err, c.wire.held())
		}
	})
}

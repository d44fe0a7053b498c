package offhub_test

import (
	"io"
	"net"
	"testing"

	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/transport/offhub"
)

// A chanListener accepts what is sent to it, even after Close.
type chanListener chan net.Conn

func (l chanListener) Accept() (net.Conn, error) { return <-l, nil }
func (chanListener) Close() error                { return nil }
func (chanListener) Addr() net.Addr              { return nil }

// acceptedTooLate returns a listener whose Accept was killed before client came.
func acceptedTooLate(t *testing.T, client net.Conn) net.Listener {
	clients := make(chanListener, 1)
	l := offhub.Listener(clients)
	killWhenParked(t, func() error {
		_, err := l.Accept()
		return err
	})
	clients <- client
	return l
}

func TestNextAcceptInheritsAKilledOne(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		client, _ := pipe(t)
		got, err := acceptedTooLate(t, client).Accept()
		check(t, err)
		if got != client {
			t.Fatalf("accepted %v, want %v", got, client)
		}
	})
}

func TestCloseEndsAClientThatNobodyTook(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		client, peer := pipe(t)
		check(t, acceptedTooLate(t, client).Close())
		_, err := peer.Read(make([]byte, 1))
		wantError(t, err, io.EOF)
	})
}

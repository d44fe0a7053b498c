//go:build unix

package netshim_test

import (
	"net"
	"os"
	"syscall"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
)

// makeBlocking changes the mode of socket through a duplicate, as a child process may.
func makeBlocking(t *testing.T, socket any) {
	t.Helper()
	twin, err := socket.(interface{ File() (*os.File, error) }).File()
	noError(t, err)
	defer twin.Close()
	noError(t, syscall.SetNonblock(int(twin.Fd()), false))
}

func TestSocketThatWasMadeBlockingStillParks(t *testing.T) {
	onKernelStreams(t, func(t *testing.T, network string) {
		l := listenOn(t, network)
		c, peer := connPair(t, network)
		defer peer.Close() // or the hub would wait for it to read
		datagrams, _ := udpSocketAt(t, "127.0.0.1:0")
		for name, call := range map[string]struct {
			socket any
			run    func() error
		}{
			"Accept":   {l, func() error { return errOf(l.Accept()) }},
			"Read":     {c, func() error { return readByte(c) }},
			"Write":    {c, func() error { return errOf(c.Write(flood)) }},
			"ReadFrom": {datagrams, func() error { return readFrom(datagrams) }},
		} {
			makeBlocking(t, call.socket)
			waiting := parkCall(t, call.run)
			waiting.Kill()
			errorIs(t, name, waiting.outcome(t), greenlet.ErrKilled)
		}
	}, losingWrites(t))
}

func readFrom(c net.PacketConn) error {
	_, _, err := c.ReadFrom(make([]byte, 1))
	return err
}

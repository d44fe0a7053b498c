package netshim_test

import (
	"errors"
	"io"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/poller"
)

// BenchmarkBackends times a 64-byte round trip between two greenlets of one hub.
func BenchmarkBackends(b *testing.B) {
	for _, backend := range append(poller.Backends(), poller.None) {
		b.Run(backend.String(), func(b *testing.B) {
			if err := hub.Run(func() error { return roundTrips(b) }, hub.WithPoller(backend)); err != nil {
				b.Fatal(err)
			}
		})
	}
}

func roundTrips(b *testing.B) error {
	l, err := netshim.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer l.Close()
	greenlet.Spawn(func() error {
		c, err := l.Accept()
		if err != nil {
			return err
		}
		return errors.Join(echoBack(c), c.Close())
	})
	c, err := netshim.Dial("tcp", l.Addr().String())
	if err != nil {
		return err
	}
	defer c.Close()
	for message := make([]byte, 64); b.Loop(); {
		if err := errors.Join(errOf(c.Write(message)), errOf(io.ReadFull(c, message))); err != nil {
			return err
		}
	}
	return nil
}

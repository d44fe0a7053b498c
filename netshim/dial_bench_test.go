//go:build unix

package netshim_test

import (
	"errors"
	"io"
	"net"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/transport/pollfd"
	"github.com/greenhub/greenhub/netshim"
)

// BenchmarkSeam sends a socket a datagram from itself, which never waits, with and without the
// layers that netshim and its transport put on the descriptor.
func BenchmarkSeam(b *testing.B) {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	loop := func(b *testing.B, socket io.ReadWriter) {
		b.ReportAllocs()
		p := make([]byte, 64)
		for b.Loop() {
			_, err := socket.Write(p)
			check(err)
			_, err = socket.Read(p)
			check(err)
		}
	}
	b.Run("netshim", func(b *testing.B) {
		b.Chdir(b.TempDir())
		d := netshim.Dialer{LocalAddr: &net.UnixAddr{Name: "s"}}
		conn, err := d.Dial("unixgram", "s")
		check(err)
		defer conn.Close()
		loop(b, conn)
	})
	b.Run("descriptor", func(b *testing.B) {
		b.Chdir(b.TempDir())
		sysfd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		check(err)
		self := &unix.SockaddrUnix{Name: "s"}
		check(errors.Join(unix.SetNonblock(sysfd, true), unix.Bind(sysfd, self), unix.Connect(sysfd, self)))
		fd := pollfd.New(sysfd)
		defer fd.Close()
		loop(b, fd)
	})
}

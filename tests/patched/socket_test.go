//go:build linux

package patched

import (
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/netshim"
)

// echo sends a byte each way, and has the caller wait for both.
func echo(near, far net.Conn) {
	for _, pair := range [][2]net.Conn{{near, far}, {far, near}} {
		time.AfterFunc(moment, func() { must(pair[0].Write([]byte{1})) })
		must(pair[1].Read(make([]byte, 8)))
	}
}

func TestSocketWaitsOnTheHubsPollerUntilOthersUseIt(t *testing.T) {
	needPatch(t)
	var near, far net.Conn
	watched := func() int { return hub.Current().Stats().Descriptors }
	run(t, func() {
		near, far = connected(t)
		echo(near, far)
		equal(t, "descriptors on the hub's poller", watched(), 2)
		var served atomic.Bool
		monkey.Go(func() { echo(near, far); served.Store(true) })
		for !served.Load() { //nolint:revive // the hub is busy
		}
		echo(near, far)
		equal(t, "once shared", watched(), 0)

		near, far = connected(t)
		echo(near, far)
	}, hub.WithStallThreshold(0))
	echo(near, far)
	run(t, func() { echo(near, far) })
}

func TestSkippedReadMissesNothing(t *testing.T) {
	green(t, func() {
		near, far := connected(t)
		buffer := make([]byte, 8)
		echo(near, far)

		must(far.Write([]byte{1}))
		check(near.SetReadDeadline(time.Now().Add(50 * moment)))
		go compute(60 * moment)
		equal(t, "bytes that were there before the deadline", must(near.Read(buffer)), 1)
		check(near.SetReadDeadline(time.Time{}))

		must(far.Write([]byte{1}))
		check(far.Close())
		check(greenlet.WaitIdle()) // the hub polls, and one event brings both
		equal(t, "bytes before the end", len(must(io.ReadAll(near))), 1)
	}, hub.WithStallThreshold(0))
}

func TestReaderHearsOfABreakBeforeTheWriter(t *testing.T) {
	dialers := map[string]func(network, address string) (net.Conn, error){"net": net.Dial, "netshim": netshim.Dial}
	breaks := map[string]func(near net.Conn, far *net.TCPConn){
		"reset":  func(_ net.Conn, far *net.TCPConn) { check(errors.Join(far.SetLinger(0), far.Close())) },
		"closed": func(near net.Conn, _ *net.TCPConn) { go near.Close(); runtime.Gosched() }, //nolint:errcheck // the Write shows it
	}
	for dialer, dial := range dialers {
		for kind, sever := range breaks {
			green(t, func() {
				l := listen(t)
				near, far := must(dial("tcp", l.Addr().String())), must(l.Accept())
				defer near.Close()
				defer far.Close()
				var heard error
				go func() { _, heard = io.ReadFull(near, make([]byte, 1)) }()
				check(greenlet.WaitIdle())
				sever(near, far.(*net.TCPConn))
				for err := error(nil); err == nil; {
					_, err = near.Write([]byte{1})
				}
				equal(t, "the reader has heard of a "+kind+" connection of "+dialer, heard != nil, true)
			})
		}
	}
}

// Each copy can only finish if its other end, a greenlet, runs meanwhile.
func TestCopyParksOnlyItsCaller(t *testing.T) {
	const size = 8 << 20
	green(t, func() {
		ends := map[string]func() (io.ReadCloser, io.WriteCloser){
			"socket":        func() (io.ReadCloser, io.WriteCloser) { return connected(t) },
			"pipe":          func() (io.ReadCloser, io.WriteCloser) { return pipe(t, false) },
			"blocking pipe": func() (io.ReadCloser, io.WriteCloser) { return pipe(t, true) },
		}
		path := filepath.Join(t.TempDir(), "file")
		check(os.WriteFile(path, make([]byte, size), 0o600))
		for to, openSink := range ends {
			relay := func(from string, source io.ReadCloser) {
				defer source.Close()
				r, w := openSink()
				go func() { must(io.Copy(w, source)); check(w.Close()) }()
				equal(t, "bytes from a "+from+" to a "+to, len(must(io.ReadAll(r))), size)
			}
			relay("file", must(os.Open(path)))
			for from, openSource := range ends {
				r, w := openSource()
				go func() { must(w.Write(make([]byte, size))); check(w.Close()) }()
				relay(from, r)
			}
		}
	})
}

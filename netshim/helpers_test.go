package netshim_test

import (
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/sched/engine"
	"github.com/greenhub/greenhub/internal/sim/network"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/poller"
	"github.com/greenhub/greenhub/timeshim"
)

const (
	waitLimit = 20 * time.Second     // What must happen has this long. Running out means a lost wake-up.
	moment    = 2 * time.Millisecond // What must not happen has this long to show itself.
)

var (
	streamNetworks = []string{"tcp", "unix"}
	longAgo        = time.Unix(1, 0)
	flood          = counters(768 << 10) // more than a connPair buffers; never modified
)

// onStreams runs body as a main greenlet for each stream network. Tests that
// use it rely on nothing but the interfaces of package net, so they hold for
// any network behind netshim.
func onStreams(t *testing.T, body func(t *testing.T, network string), opts ...hub.Option) {
	t.Helper()
	onKernelStreams(t, body, opts...)
	t.Run("simulated", func(t *testing.T) {
		testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) { body(t, "tcp") }, append(opts, inMemory())...)
	})
}

// inMemory gives each hub a network of its own, and leaves it its ordinary order, which these tests check too.
func inMemory() hub.Option {
	return engine.Option[hub.Option](func(c *engine.Config) {
		c.World.Network = network.NewWorld(rand.New(rand.NewPCG(1, 2)), func(network.Event) {})
	})
}

// onKernelStreams is onStreams for a body that needs descriptors, threads or real time.
func onKernelStreams(t *testing.T, body func(t *testing.T, network string), opts ...hub.Option) {
	t.Helper()
	for _, network := range streamNetworks {
		t.Run(network, func(t *testing.T) {
			testkit.NeedNetwork(t, network)
			testkit.Run(t, func(t *testing.T) { body(t, network) }, opts...)
		})
	}
}

// losingWrites is for a test that leaves counted bytes with no way out, which a hub without a
// poller reports. Any other report still fails it.
func losingWrites(t *testing.T) hub.Option {
	return hub.WithErrorHandler(func(err error) {
		if testkit.HasPoller() || !strings.Contains(err.Error(), "counted were not sent") {
			t.Errorf("unhandled: %v", err)
		}
	})
}

// acrossHubs is onKernelStreams for a body that starts on a plain goroutine.
func acrossHubs(t *testing.T, body func(t *testing.T, network string, opts []hub.Option)) {
	t.Helper()
	for _, network := range streamNetworks {
		t.Run(network, func(t *testing.T) {
			testkit.NeedNetwork(t, network)
			testkit.Each(t, func(t *testing.T, opts ...hub.Option) { body(t, network, opts) })
		})
	}
}

// backgroundHub runs a hub on another goroutine until the test ends.
func backgroundHub(t *testing.T, opts []hub.Option) *hub.Hub {
	t.Helper()
	started, ended, stop := make(chan *hub.Hub), make(chan error, 1), make(chan struct{})
	go func() {
		ended <- hub.Run(func() error {
			defer hub.Current().Hold()()
			started <- hub.Current()
			_, _, err := hub.Recv(stop)
			return err
		}, opts...)
	}()
	t.Cleanup(func() {
		close(stop)
		if err := <-ended; err != nil {
			t.Errorf("background hub: %v", err)
		}
	})
	return <-started
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorIs(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("%s: got error %v, want %v", what, got, want)
	}
}

// freeAddress returns a local address to listen on.
func freeAddress(t *testing.T, network string) string {
	t.Helper()
	if network == "tcp" || network == "udp" {
		return "127.0.0.1:0"
	}
	dir, err := os.MkdirTemp("", "sock") //nolint:usetesting // t.TempDir can be too long for a socket's path
	noError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "s")
}

// refusingAddress returns a port that is ours until the test ends, where nobody
// listens. It is one end of a connection, since BSD kernels ignore, and do not
// refuse, a connect to a port that is only bound.
func refusingAddress(t *testing.T) string {
	t.Helper()
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	holder, err := dialer.Dial("tcp", listenOn(t, "tcp").Addr().String())
	noError(t, err)
	return closeLater(t, holder).LocalAddr().String()
}

func closeLater[C io.Closer](t *testing.T, c C) C {
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// openSocket returns a socket of the subtest's kind, closed when t ends. Where there is a
// poller, a plain goroutine can get a portable socket only from a hub that has none.
func openSocket[S io.Closer](t *testing.T, open func() (S, error)) (socket S) {
	t.Helper()
	opener := place(plainGoroutine)
	if hub.Current() == nil && testkit.On(t, poller.None) {
		opener = freshHub([]hub.Option{hub.WithPoller(poller.None)})
	}
	noError(t, opener(func() (err error) { socket, err = open(); return err }))
	return closeLater(t, socket)
}

func listenOn(t *testing.T, network string) net.Listener {
	t.Helper()
	address := freeAddress(t, network)
	return openSocket(t, func() (net.Listener, error) { return netshim.Listen(network, address) })
}

func dialTo(t *testing.T, l net.Listener) net.Conn {
	t.Helper()
	return openSocket(t, func() (net.Conn, error) { return netshim.Dial(l.Addr().Network(), l.Addr().String()) })
}

func acceptFrom(t *testing.T, l net.Listener) net.Conn {
	t.Helper()
	c, err := l.Accept()
	noError(t, err)
	return closeLater(t, c)
}

// connPair returns the two ends of a connection, with buffers that flood overfills.
func connPair(t *testing.T, network string) (dialled, accepted net.Conn) {
	t.Helper()
	l := listenOn(t, network)
	dialled = dialTo(t, l)
	accepted = acceptFrom(t, l)
	noError(t, l.Close())
	for _, c := range []net.Conn{dialled, accepted} {
		noError(t, c.(interface{ SetWriteBuffer(int) error }).SetWriteBuffer(64<<10))
		noError(t, c.(interface{ SetReadBuffer(int) error }).SetReadBuffer(96<<10))
	}
	return dialled, accepted
}

func shutWrite(c net.Conn) error { return c.(interface{ CloseWrite() error }).CloseWrite() }

func errOf[T any](_ T, err error) error { return err }

func readByte(c net.Conn) error { return errOf(c.Read(make([]byte, 1))) }

func sendText(t *testing.T, c net.Conn, text string) {
	t.Helper()
	noError(t, errOf(io.WriteString(c, text)))
}

// expectText reads with room to spare, so that its last read is a short one.
func expectText(t *testing.T, c net.Conn, want string) {
	t.Helper()
	buf := make([]byte, len(want)+64)
	n, err := io.ReadAtLeast(c, buf, len(want))
	if err != nil || string(buf[:n]) != want {
		t.Fatalf("read %q, %v; want %q", buf[:n], err, want)
	}
}

// echoBack returns what it reads until end of file.
func echoBack(c net.Conn) error {
	return errOf(io.Copy(struct{ io.Writer }{c}, struct{ io.Reader }{c}))
}

// counters returns size bytes in which no four-byte word repeats.
func counters(size int) []byte {
	data := make([]byte, 0, size)
	for i := uint32(0); len(data) < size; i++ {
		data = binary.BigEndian.AppendUint32(data, i)
	}
	return data
}

// pendingCall is a greenlet whose error is a result to check, not a failure to report.
type pendingCall struct{ *greenlet.Future[error] }

func startCall(fn func() error) pendingCall {
	return pendingCall{greenlet.Async(func() (error, error) { return fn(), nil })} //nolint:revive,staticcheck // the first error is the value
}

// parkCall starts fn and checks that it waits.
func parkCall(t *testing.T, fn func() error) pendingCall {
	t.Helper()
	c := startCall(fn)
	noError(t, greenlet.WaitIdle())
	c.stillParked(t)
	return c
}

// stillParked gives the call a moment to return, and fails t if it does.
func (c pendingCall) stillParked(t *testing.T) {
	t.Helper()
	noError(t, timeshim.Sleep(moment))
	if c.Dead() {
		t.Fatalf("the call returned %v, want it to wait", c.outcome(t))
	}
}

func (c pendingCall) outcome(t *testing.T) error {
	t.Helper()
	if err := greenlet.Timeout(waitLimit, c.Wait); err != nil {
		t.Fatalf("the call never returned: %v", err)
	}
	result, err := c.Get()
	noError(t, err)
	return result
}

// blockingCall is a call that waits for a peer who does nothing.
type blockingCall struct {
	run         func() error
	close       func() error
	setDeadline func(time.Time) error
	peer        io.Closer // nil for Accept
}

// onBlockingCalls is onStreams for each way to wait on a stream or a listener.
func onBlockingCalls(t *testing.T, body func(t *testing.T, call blockingCall)) {
	t.Helper()
	for _, name := range []string{"Read", "Write", "Accept", "WaitReadable", "WaitHangup"} {
		t.Run(name, func(t *testing.T) {
			onStreams(t, func(t *testing.T, network string) {
				call := newBlockingCall(t, network, name)
				if call.peer != nil {
					defer call.peer.Close() // or the hub would wait for it to read
				}
				body(t, call)
			}, losingWrites(t))
		})
	}
}

func newBlockingCall(t *testing.T, network, name string) blockingCall {
	t.Helper()
	if name == "Accept" {
		l := listenOn(t, network)
		deadliner := l.(interface{ SetDeadline(time.Time) error })
		return blockingCall{func() error { return errOf(l.Accept()) }, l.Close, deadliner.SetDeadline, nil}
	}
	c, peer := connPair(t, network)
	return map[string]blockingCall{
		"Read":         {func() error { return readByte(c) }, c.Close, c.SetReadDeadline, peer},
		"Write":        {func() error { return errOf(c.Write(flood)) }, c.Close, c.SetWriteDeadline, peer},
		"WaitReadable": {func() error { return netshim.WaitReadable(c) }, c.Close, c.SetReadDeadline, peer},
		"WaitHangup":   {func() error { return netshim.WaitHangup(c) }, c.Close, c.SetReadDeadline, peer},
	}[name]
}

// verdicts returns what err says to the two questions that retry loops ask.
func verdicts(err error) (timeout, temporary bool) {
	e, ok := err.(net.Error)                      //nolint:errorlint // net/http and crypto/tls assert in just this way
	return ok && e.Timeout(), ok && e.Temporary() //nolint:staticcheck // and they still ask Temporary
}

package server_test

import (
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/timeshim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// ample is a time that a passing test never waits out.
const ample = 30 * time.Second

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got error %v, want %v", what, got, want)
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// until parks the caller until done holds.
func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); {
		if err := timeshim.Sleep(time.Millisecond); err != nil || time.Since(start) > ample {
			t.Fatalf("gave up waiting for %s (error: %v)", what, err)
		}
	}
}

func listen() net.Listener { return must(netshim.Listen("tcp", "127.0.0.1:0")) }

func dial(t *testing.T, addr string) net.Conn {
	conn := must(netshim.Dial("tcp", addr))
	t.Cleanup(func() { conn.Close() })
	return conn
}

// serve starts s on a new listener.
func serve(s *server.Stream) (addr string, serving *greenlet.Greenlet) {
	l := listen()
	serving = greenlet.Spawn(func() error { return s.Serve(l) })
	must(0, greenlet.Yield())
	return l.Addr().String(), serving
}

func echo(c net.Conn) error {
	_, err := io.Copy(c, c)
	return err
}

func send(c io.Writer, text string) { must(io.WriteString(c, text)) }

func expect(t *testing.T, c io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if n, err := io.ReadFull(c, got); err != nil || string(got) != want {
		t.Errorf("read %q, %v; want %q", got[:n], err, want)
	}
}

func ping(t *testing.T, c net.Conn) {
	t.Helper()
	send(c, "ping")
	expect(t, c, "ping")
}

func expectEOF(t *testing.T, c io.Reader) {
	t.Helper()
	_, err := c.Read(make([]byte, 1))
	wantError(t, "read after the server's close", err, io.EOF)
}

// reports collects what reaches a hub's error handler.
type reports []error

func (r *reports) option() hub.Option {
	return hub.WithErrorHandler(func(err error) { *r = append(*r, err) })
}

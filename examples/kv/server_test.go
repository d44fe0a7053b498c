package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/timeshim"
)

// A fixture is a server in the test's own hub, so the test may look into its store.
type fixture struct {
	t       *testing.T
	db      *store
	address string
}

func withServer(t *testing.T, body func(t *testing.T, f fixture)) {
	testkit.Run(t, func(t *testing.T) {
		listener, err := netshim.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		db := newStore()
		greenlet.Spawn(func() error { return serve(listener, db) })
		body(t, fixture{t, db, listener.Addr().String()})
	})
}

// awaitBlocked waits until exactly n clients are blocked on key.
func (f fixture) awaitBlocked(key string, n int) {
	f.t.Helper()
	err := greenlet.Timeout(10*time.Second, func() error {
		for {
			if queue := f.db.blocked[key]; queue == nil && n == 0 || queue != nil && n > 0 && queue.Len() == n {
				return nil
			}
			if err := timeshim.Sleep(time.Millisecond); err != nil {
				return err
			}
		}
	})
	if err != nil {
		f.t.Fatalf("waiting for %d clients blocked on %q: %v", n, key, err)
	}
}

// A peer is the client's end of a connection.
type peer struct {
	t *testing.T
	net.Conn
}

func (f fixture) dial() peer {
	f.t.Helper()
	conn, err := netshim.Dial("tcp", f.address)
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { conn.Close() })
	if err := conn.SetDeadline(time.Now().Add(20 * time.Second)); err != nil {
		f.t.Fatal(err)
	}
	return peer{f.t, conn}
}

func (p peer) send(raw string) {
	p.t.Helper()
	if _, err := io.WriteString(p, raw); err != nil {
		p.t.Fatal(err)
	}
}

func (p peer) expect(want string) {
	p.t.Helper()
	got := make([]byte, len(want))
	if n, err := io.ReadFull(p, got); string(got[:n]) != want {
		p.t.Fatalf("got %.200q, %v; want %.200q", got[:n], err, want)
	}
}

func (p peer) call(command, want string) {
	p.t.Helper()
	p.send(encode(strings.Fields(command)...))
	p.expect(want)
}

func failure(r refusal) string { return "-" + string(r) + "\r\n" }

func TestCommands(t *testing.T) {
	withServer(t, func(_ *testing.T, f fixture) {
		p := f.dial()
		for _, step := range [][2]string{
			{"PING", "+PONG\r\n"},
			{"pInG hi", "$2\r\nhi\r\n"},
			{"GET k", "$-1\r\n"},
			{"SET k Value", "+OK\r\n"},
			{"GET k", "$5\r\nValue\r\n"},
			{"INCR k", failure(errNotInteger)},
			{"INCR n", ":1\r\n"},
			{"INCR n", ":2\r\n"},
			{"SET n -10", "+OK\r\n"},
			{"INCR n", ":-9\r\n"},
			{"SET n 9223372036854775807", "+OK\r\n"},
			{"INCR n", failure(errOverflow)},
			{"LPUSH l a b", ":2\r\n"},
			{"LPUSH l c", ":3\r\n"},
			{"BLPOP none l 0", encode("l", "c")},
			{"BLPOP l k 0", encode("l", "b")},
			{"GET l", failure(errWrongType)},
			{"INCR l", failure(errWrongType)},
			{"LPUSH k a", failure(errWrongType)},
			{"BLPOP k 0", failure(errWrongType)},
			{"BLPOP l 0", encode("l", "a")},
			{"DEL l", ":0\r\n"},
			{"LPUSH l a", ":1\r\n"},
			{"SET l s", "+OK\r\n"},
			{"GET l", "$1\r\ns\r\n"},
			{"DEL k k n none", ":2\r\n"},
			{"SET k v EX", failure(errSyntax)},
			{"SET k v IN 1", failure(errSyntax)},
			{"SET k v EX x", failure(errNotInteger)},
			{"SET k v PX 0", failure(errExpiry)},
			{"SET k v EX 9223372037", failure(errExpiry)},
			{"GET k", "$-1\r\n"},
			{"BLPOP q -1", failure(errTimeout)},
			{"BLPOP q soon", failure(errTimeout)},
			{"BLPOP q nan", failure(errTimeout)},
			{"BLPOP q 1e10", failure(errTimeout)},
			{"GET", "-ERR wrong number of arguments for 'get' command\r\n"},
			{"GET a b", "-ERR wrong number of arguments for 'get' command\r\n"},
		} {
			p.call(step[0], step[1])
		}
		p.send(encode("a\r\n+b"))
		p.expect(`-ERR unknown command "a\r\n+b"` + "\r\n") // one line, whatever the name holds
		p.send(encode("SET", "", "") + encode("GET", ""))
		p.expect("+OK\r\n$0\r\n\r\n")
	})
}

func TestLargestValue(t *testing.T) {
	withServer(t, func(_ *testing.T, f fixture) {
		p, value := f.dial(), strings.Repeat("v", maxRequest-len("SETk"))
		p.call("SET k "+value, "+OK\r\n")
		p.call("GET k", fmt.Sprintf("$%d\r\n%s\r\n", len(value), value))
	})
}

func TestBadRequestEndsOnlyItsConnection(t *testing.T) {
	withServer(t, func(t *testing.T, f fixture) {
		bystander := f.dial()
		for i, c := range []struct {
			request string
			want    protocolError
		}{
			{"*x\r\n", errArgCount},
			{"*1\r\n+PING\r\n", errArgLength},
			{"*1\r\n$1\r\nPING\r\n", errArgEnd},
			{strings.Repeat("w", 2*bufferSize), errLongLine},
			{encode("SET", "k", strings.Repeat("v", maxRequest)), errTooLarge},
		} {
			p := f.dial()
			// With so small a buffer, a large request can be sent only if the server reads it all.
			if err := p.Conn.(interface{ SetWriteBuffer(int) error }).SetWriteBuffer(128 << 10); err != nil {
				t.Fatal(err)
			}
			p.send("PING\r\n" + c.request + "INCR n\r\n")
			got, err := io.ReadAll(p)
			if want := "+PONG\r\n-ERR " + c.want.Error() + "\r\n"; string(got) != want || err != nil {
				t.Errorf("got %q, %v; want %q and a clean end", got, err, want)
			}
			bystander.call("INCR n", fmt.Sprintf(":%d\r\n", i+1))
		}
	})
}

func TestReplyDoesNotWaitForTheNextRequest(t *testing.T) {
	withServer(t, func(_ *testing.T, f fixture) {
		p := f.dial()
		p.send("PING\r\n*1\r\n$4\r\nPI")
		p.expect("+PONG\r\n")
		p.send("NG\r\n")
		p.expect("+PONG\r\n")
	})
}

// A scriptedConn plays input and records each write.
type scriptedConn struct {
	net.Conn
	input  io.Reader
	writes []string
}

func (c *scriptedConn) Read(p []byte) (int, error) { return c.input.Read(p) }

func (c *scriptedConn) Write(p []byte) (int, error) {
	c.writes = append(c.writes, string(p))
	return len(p), nil
}

func TestPipelineIsAnsweredInOneWrite(t *testing.T) {
	conn := &scriptedConn{input: strings.NewReader(strings.Repeat(encode("INCR", "n"), 500))}
	newClient(conn, newStore()).serve()
	var want strings.Builder
	for i := range 500 {
		fmt.Fprintf(&want, ":%d\r\n", i+1)
	}
	if len(conn.writes) != 1 || conn.writes[0] != want.String() {
		t.Errorf("got %d writes: %.40q", len(conn.writes), conn.writes)
	}
}

func TestLargeRepliesDoNotPileUp(t *testing.T) {
	db := newStore()
	db.set([]byte("k"), make([]byte, maxUnsent), 0)
	conn := &scriptedConn{input: strings.NewReader(strings.Repeat("GET k\r\n", 10))}
	newClient(conn, db).serve()
	if len(conn.writes) != 10 {
		t.Errorf("10 large replies took %d writes, want one each", len(conn.writes))
	}
}

func TestBodyOfAnHTTPRequestIsNotRun(t *testing.T) {
	withServer(t, func(t *testing.T, f fixture) {
		for _, head := range []string{"POST / HTTP/1.1\r\n", "PUT / HTTP/1.1\r\nHost: localhost\r\n"} {
			p := f.dial()
			p.send(head + "\r\nSET k v\r\n")
			if _, err := io.Copy(io.Discard, p); os.IsTimeout(err) {
				t.Fatalf("the connection stayed open after %q", head)
			}
			f.dial().call("GET k", "$-1\r\n")
		}
	})
}

//go:build unix

package load

import (
	"bytes"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// dialServer connects to a server that calls answer for each whole request.
func dialServer(t *testing.T, conns, size int, answer func(conn net.Conn, request []byte)) *Echo {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var handlers sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		handlers.Wait()
	})
	for range conns {
		handlers.Go(func() {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			defer conn.Close()
			for request := make([]byte, size); ; answer(conn, request) {
				if _, err := io.ReadFull(conn, request); err != nil {
					return
				}
			}
		})
	}
	e, err := DialEcho(Target{listener.Addr().String(), conns, size})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}

func TestCountAgreesWithTheServer(t *testing.T) {
	for _, size := range []int{stampSize, maxSize} {
		var served atomic.Int64
		e := dialServer(t, 4, size, func(conn net.Conn, request []byte) {
			served.Add(1)
			_, _ = conn.Write(request[:3])
			_, _ = conn.Write(request[3:])
		})
		for range 2 {
			replies, err := e.Drive(20 * time.Millisecond)
			if want := served.Swap(0); err != nil || replies < 4 || int64(replies) != want {
				t.Errorf("size %d: counted %d replies, %v; the server sent %d", size, replies, err, want)
			}
		}
	}
}

func TestFaultyServersAreCaught(t *testing.T) {
	var first []byte
	for _, c := range []struct {
		name  string
		reply func(request []byte) []byte // nil to hang up
		want  error
	}{
		{"corrupt", func(r []byte) []byte { r[len(r)-1]++; return r }, errWrongReply},
		{"long", func(r []byte) []byte { return append(r, 0) }, errWrongReply},
		{"short", func(r []byte) []byte { return r[:len(r)-1] }, errStalled},
		{"closed", func([]byte) []byte { return nil }, io.ErrUnexpectedEOF},
		{"stale", func(r []byte) []byte {
			if first == nil {
				first = bytes.Clone(r)
			}
			return first
		}, errWrongReply},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := dialServer(t, 1, 64, func(conn net.Conn, request []byte) {
				if reply := c.reply(request); reply != nil {
					_, _ = conn.Write(reply)
				} else {
					conn.Close()
				}
			})
			if errors.Is(c.want, errStalled) {
				e.patience = 50 * time.Millisecond
			}
			if _, err := e.Drive(10 * time.Second); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
		})
	}
}

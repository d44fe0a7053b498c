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
func dialServer(t *testing.T, conns, size int, answer func(conn net.Conn, request []byte)) *Clients {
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
	e, err := connect(Target{Address: listener.Addr().String(), Conns: conns, Size: size})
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
				e.replyTimeout = 50 * time.Millisecond
			}
			if _, err := e.Drive(10 * time.Second); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
		})
	}
}

func TestAStallIsChargedToEveryRequestItDelays(t *testing.T) {
	const stall = 100 * time.Millisecond
	var once sync.Once
	e := dialServer(t, 1, 64, func(conn net.Conn, request []byte) {
		once.Do(func() { time.Sleep(stall) })
		_, _ = conn.Write(request)
	})
	latencies, err := e.Pace(1000, stall/2)
	if err != nil || len(latencies) != 50 {
		t.Fatalf("got %d latencies, %v; want 50", len(latencies), err)
	}
	if latencies[0] < stall/2 {
		t.Errorf("a request due in the first half of a %v stall took only %v", stall, latencies[0])
	}
}

func TestChurnUsesAConnectionOnce(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var handlers sync.WaitGroup
	var served atomic.Int64
	handlers.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			handlers.Go(func() {
				defer conn.Close()
				if n, _ := io.Copy(conn, conn); n == 64 {
					served.Add(1)
				}
			})
		}
	})
	e, err := connect(Target{Address: listener.Addr().String(), Conns: 2, Size: 64, Churn: true})
	if err != nil {
		t.Fatal(err)
	}
	replies, err := e.drive(0, 10)
	e.Close()
	listener.Close()
	handlers.Wait()
	if err != nil || replies != 10 || served.Load() != 10 {
		t.Errorf("%d replies, %v, and %d connections with one request; want 10", replies, err, served.Load())
	}
}

package sim_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/testkit/testcert"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/timeshim"
)

func scenario(t *testing.T, body func(t *testing.T)) {
	onBothBatons(t, func(t *testing.T, baton sim.Option) {
		sim.Explore(t, func() error { body(t); return nil }, baton, sim.WithSeeds(10), sim.WithDoubleRun())
	})
}

func expect(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func echo(conn net.Conn) error {
	_, _ = io.Copy(conn, conn) // the tests break connections on purpose
	return nil
}

func serveEcho() error {
	listener, err := netshim.Listen("tcp", ":7")
	if err != nil {
		return err
	}
	return (&server.Stream{Handler: echo}).Serve(listener)
}

// dial gives the host time to boot.
func dial(t *testing.T, network, address string) net.Conn {
	t.Helper()
	expect(t, timeshim.Sleep(time.Millisecond), nil)
	conn, err := netshim.Dial(network, address)
	expect(t, err, nil)
	return conn
}

func send(conn net.Conn) error {
	_, err := io.WriteString(conn, "ping")
	return err
}

func receive(conn net.Conn) error {
	return greenlet.Timeout(10*time.Second, func() error {
		reply := make([]byte, 4)
		if _, err := io.ReadFull(conn, reply); err != nil || string(reply) == "ping" {
			return err
		}
		return fmt.Errorf("received %q", reply)
	})
}

func ping(conn net.Conn) error {
	if err := send(conn); err != nil {
		return err
	}
	return receive(conn)
}

func TestPartitionHoldsStreamsUntilItHeals(t *testing.T) {
	scenario(t, func(t *testing.T) {
		db := sim.NewHost("db", serveEcho)
		conn := dial(t, "tcp", "db:7")
		expect(t, send(conn), nil)
		sim.Isolate(db)
		expect(t, receive(conn), greenlet.ErrTimeout)
		_, err := netshim.Dial("tcp", "db:7")
		expect(t, err, syscall.ETIMEDOUT)
		sim.HealAll()
		expect(t, receive(conn), nil)
	})
}

func TestLatencyAndReset(t *testing.T) {
	scenario(t, func(t *testing.T) {
		db := sim.NewHost("db", serveEcho)
		sim.SetLink(sim.CurrentHost(), db, sim.Link{MinLatency: time.Second, MaxLatency: time.Second})
		conn, start := dial(t, "tcp", db.Addr().String()+":7"), timeshim.Now()
		expect(t, ping(conn), nil)
		if timeshim.Since(start) != 2*time.Second {
			t.Errorf("a round trip took %v, want 2s", timeshim.Since(start))
		}
		sim.ResetConnections(db, sim.CurrentHost())
		expect(t, receive(conn), syscall.ECONNRESET)
		expect(t, send(conn), syscall.EPIPE)
	})
}

func TestCrashIsSilentUntilTheRestart(t *testing.T) {
	scenario(t, func(t *testing.T) {
		boots, alarms := 0, 0
		db := sim.NewHost("db", func() error {
			boots++
			timeshim.AfterFunc(time.Minute, func() {
				if sim.CurrentHost().Name() == "db" {
					alarms++
				}
			})
			return serveEcho()
		})
		conn := dial(t, "tcp", "db:7")
		expect(t, ping(conn), nil)
		db.Crash()
		expect(t, ping(conn), greenlet.ErrTimeout)
		db.Restart()
		expect(t, receive(conn), syscall.ECONNRESET)
		expect(t, ping(dial(t, "tcp", "db:7")), nil)
		expect(t, timeshim.Sleep(time.Hour), nil)
		if boots != 2 || alarms != 1 {
			t.Errorf("%d boots and %d alarms on the host, want 2 and 1", boots, alarms)
		}
	})
}

func TestBufferBoundsAWrite(t *testing.T) {
	scenario(t, func(t *testing.T) {
		sim.SetDefaultLink(sim.Link{Buffer: 100})
		sim.NewHost("deaf", func() error { _, err := netshim.Listen("tcp", ":7"); return err })
		conn := dial(t, "tcp", "deaf:7")
		expect(t, conn.SetWriteDeadline(timeshim.Now().Add(time.Minute)), nil)
		if n, err := conn.Write(make([]byte, 1000)); n != 100 || !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("Write gave %d, %v; want 100 and the deadline", n, err)
		}
	})
}

func TestAddressErrors(t *testing.T) {
	scenario(t, func(t *testing.T) {
		sim.NewHost("db", func() error { _, err := netshim.Listen("tcp", "127.0.0.1:7"); return err })
		for address, want := range map[string]error{"10.9.9.9:7": syscall.EHOSTUNREACH, "db:http": errors.ErrUnsupported} {
			_, err := netshim.Dial("tcp", address)
			expect(t, err, want)
		}
		_, err := netshim.Dial("tcp", "db:7")
		expect(t, err, syscall.ECONNREFUSED)
		_, err = netshim.Dial("tcp", "nowhere:7")
		if !errors.As(err, new(*net.DNSError)) {
			t.Errorf("an unknown name gave %v", err)
		}
		_, err = netshim.Listen("tcp", "db:8")
		expect(t, err, syscall.EADDRNOTAVAIL)
		_, err = netshim.Listen("tcp", ":7")
		expect(t, err, nil)
		_, err = netshim.Listen("tcp", ":7")
		expect(t, err, syscall.EADDRINUSE)
	})
}

func TestDatagramFaults(t *testing.T) {
	const sent = 60
	for name, c := range map[string]struct {
		link sim.Link
		ok   func(got []byte) bool
	}{
		"none":        {sim.Link{}, func(got []byte) bool { return len(got) == sent && slices.IsSorted(got) }},
		"loss":        {sim.Link{Loss: 0.5}, func(got []byte) bool { return 0 < len(got) && len(got) < sent }},
		"duplication": {sim.Link{Duplication: 1}, func(got []byte) bool { return len(got) == 2*sent }},
		"reordering":  {sim.Link{Reordering: 0.5}, func(got []byte) bool { return len(got) == sent && !slices.IsSorted(got) }},
		"full buffer": {sim.Link{Buffer: 7}, func(got []byte) bool { return len(got) == 7 }},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(t *testing.T) {
				c.link.MaxLatency = time.Second
				sim.SetDefaultLink(c.link)
				sink, err := netshim.ListenPacket("udp", ":9")
				expect(t, err, nil)
				sim.NewHost("source", func() error {
					conn := dial(t, "udp", "main:9")
					for i := range byte(sent) {
						_, err := conn.Write([]byte{i})
						expect(t, err, nil)
					}
					return nil
				})
				expect(t, timeshim.Sleep(time.Minute), nil)
				expect(t, sink.SetDeadline(timeshim.Now().Add(time.Second)), nil)
				if got, _ := io.ReadAll(sink.(net.Conn)); !c.ok(got) {
					t.Errorf("received %v", got)
				}
			})
		})
	}
}

func TestDatagramServerRunsUnchanged(t *testing.T) {
	scenario(t, func(t *testing.T) {
		sim.NewHost("db", func() error {
			conn, err := netshim.ListenPacket("udp", ":7")
			expect(t, err, nil)
			return (&server.Datagram{Handler: func(conn net.PacketConn, data []byte, from net.Addr) error {
				_, err := conn.WriteTo(data, from)
				return err
			}}).Serve(conn)
		})
		expect(t, ping(dial(t, "udp", "db:7")), nil)
	})
}

func TestTLSRunsUnchanged(t *testing.T) {
	serverConfig, clientConfig := testcert.New(t)
	clientConfig.ServerName = "localhost"
	sim.Explore(t, func() error {
		sim.NewHost("db", func() error {
			listener, err := netshim.Listen("tcp", ":7")
			expect(t, err, nil)
			return (&server.Stream{Handler: echo, TLSConfig: serverConfig}).Serve(listener)
		})
		return ping(netshim.TLSClient(dial(t, "tcp", "db:7"), clientConfig))
	}, sim.WithSeeds(5))
}

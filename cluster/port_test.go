package cluster_test

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/cluster"
	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/base/errno"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/poller"
	"github.com/greenhub/greenhub/syncshim"
)

// eachPort runs body for every way to spread connections.
func eachPort(t *testing.T, body func(t *testing.T, port *cluster.Port, opts []hub.Option)) {
	for _, way := range []string{"default", "handout", "unix"} {
		t.Run(way, func(t *testing.T) {
			testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
				network, address := "tcp", "127.0.0.1:0"
				if way == "unix" {
					testkit.NeedNetwork(t, "unix")
					dir, err := os.MkdirTemp("", "") //nolint:usetesting // t.TempDir is too long for a socket
					wantErr(t, err, nil)
					defer func() { wantErr(t, os.Remove(dir), nil) }() // fails if the socket was left
					network, address = "unix", filepath.Join(dir, "s")
				}
				lc := cluster.ListenConfig{HandOut: way == "handout"}
				port, err := lc.Listen(t.Context(), network, address)
				if err != nil {
					t.Fatal(err)
				}
				defer port.Close()
				body(t, port, opts)
			})
		})
	}
}

func dial(t *testing.T, port *cluster.Port) net.Conn {
	t.Helper()
	conn, err := net.Dial(port.Addr().Network(), port.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func readByte(t *testing.T, conn net.Conn) byte {
	t.Helper()
	var b [1]byte
	if _, err := io.ReadFull(conn, b[:]); err != nil {
		t.Fatal(err)
	}
	return b[0]
}

func TestConnectionsReachEveryHubAndDrain(t *testing.T) {
	eachPort(t, func(t *testing.T, port *cluster.Port, opts []hub.Option) {
		c := newCluster(t, cluster.Config{Grace: time.Minute}, opts)
		conns := []net.Conn{dial(t, port)} // before any hub runs
		wait := start(t, c, func(n *node) error {
			return n.Serve(port, &server.Stream{Handler: func(conn net.Conn) error {
				if _, err := conn.Write([]byte{byte(n.Index())}); err != nil {
					return err
				}
				if _, err := conn.Read(make([]byte, 1)); err != nil {
					return err
				}
				// By now the cluster is stopping, and the other hubs must still answer.
				all, err := cluster.CallAll(c, index)
				if err == nil {
					_, err = conn.Write([]byte{byte(len(all))})
				}
				return err
			}})
		})
		for seen := map[byte]bool{readByte(t, conns[0]): true}; len(seen) < hubs; {
			if len(conns) == 500 {
				t.Fatalf("only these hubs serve: %v", seen)
			}
			conns = append(conns, dial(t, port))
			seen[readByte(t, conns[len(conns)-1])] = true
			time.Sleep(time.Duration(len(conns)) * 50 * time.Microsecond) // a hub may be slow to start
		}
		c.Stop()
		for l, err := port.Listener(); !errors.Is(err, net.ErrClosed); l, err = port.Listener() {
			if err == nil {
				l.Close()
			}
			time.Sleep(time.Millisecond)
		}
		for _, conn := range conns {
			_, err := conn.Write([]byte{0})
			wantErr(t, err, nil)
			if readByte(t, conn) != hubs {
				t.Error("wrong answer during the drain")
			}
		}
		wantErr(t, wait(), nil)
	})
}

func TestHandlersAreCutOffAfterTheGrace(t *testing.T) {
	eachPort(t, func(t *testing.T, port *cluster.Port, opts []hub.Option) {
		c := newCluster(t, cluster.Config{Grace: time.Millisecond}, opts)
		dial(t, port)
		wantErr(t, c.Run(t.Context(), func(n *node) error {
			return n.Serve(port, &server.Stream{Handler: func(net.Conn) error {
				c.Stop()
				return parkUntilCancelled()
			}})
		}), hub.ErrTimeout)
	})
}

func TestHTTPRequestSurvivesAStop(t *testing.T) {
	eachPort(t, func(t *testing.T, port *cluster.Port, opts []hub.Option) {
		c := newCluster(t, cluster.Config{Grace: time.Minute}, opts)
		wait := start(t, c, func(n *node) error {
			return n.Serve(port, &server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				c.Stop()
				w.WriteHeader(http.StatusTeapot)
			})})
		})
		conn := dial(t, port)
		_, err := io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n")
		wantErr(t, err, nil)
		if reply, err := io.ReadAll(conn); err != nil || len(reply) < 12 || string(reply[9:12]) != "418" {
			t.Errorf("reply %q, %v", reply, err)
		}
		wantErr(t, wait(), nil)
	})
}

func TestAShareThatLeavesStrandsNoConnection(t *testing.T) {
	eachPort(t, func(t *testing.T, port *cluster.Port, opts []hub.Option) {
		wantErr(t, hub.Run(func() error {
			leaver, err := port.Listener()
			stayer, err2 := port.Listener()
			err = errors.Join(err, err2)
			if err != nil {
				return err
			}
			accept := func() error { _, err := leaver.Accept(); return err }
			err = greenlet.Timeout(time.Millisecond, accept)
			if op, ok := errors.AsType[*net.OpError](err); !ok || op.Temporary() || !errors.Is(err, hub.ErrTimeout) {
				t.Errorf("a cancelled Accept gave %v", err)
			}
			var waiting syncshim.Event
			blocked := greenlet.Spawn(func() error { waiting.Set(); return accept() })
			wantErr(t, errors.Join(waiting.Wait(), leaver.Close()), nil)
			wantErr(t, blocked.Join(), net.ErrClosed)
			for range 10 {
				dial(t, port)
				conn, err := stayer.Accept()
				if err != nil {
					return err
				}
				wantErr(t, conn.Close(), nil)
			}
			wantErr(t, stayer.Close(), nil)
			_, err = port.Listener()
			wantErr(t, err, net.ErrClosed)
			return nil
		}, append(opts, hub.WithStrictDeadlock())...), nil)
	})
}

func TestASecondProgramCannotJoinAPortByAccident(t *testing.T) {
	port, err := cluster.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer port.Close()
	_, err = cluster.Listen("tcp", port.Addr().String())
	wantErr(t, err, errno.AddrInUse)
}

// The usual main opens the port outside any hub, and so on the default back end.
func TestHubsWithoutAPollerShareAPortMadeOutside(t *testing.T) {
	eachPort(t, func(t *testing.T, port *cluster.Port, opts []hub.Option) {
		c := newCluster(t, cluster.Config{}, append(opts, hub.WithPoller(poller.None)))
		wait := start(t, c, func(n *node) error {
			return n.Serve(port, &server.Stream{Handler: func(conn net.Conn) error {
				_, err := conn.Write([]byte{byte(n.Index())})
				return err
			}})
		})
		for seen, tries := map[byte]bool{}, 0; len(seen) < hubs; tries++ {
			if tries == 500 {
				t.Fatalf("only these hubs serve: %v", seen)
			}
			seen[readByte(t, dial(t, port))] = true
			time.Sleep(time.Duration(tries) * 50 * time.Microsecond) // a hub may be slow to start
		}
		c.Stop()
		wantErr(t, wait(), nil)
	})
}

func TestAStopServesTheBacklog(t *testing.T) {
	eachPort(t, func(t *testing.T, port *cluster.Port, opts []hub.Option) {
		c := newCluster(t, cluster.Config{Grace: time.Minute}, opts)
		var conns []net.Conn
		for range 20 {
			conns = append(conns, dial(t, port))
		}
		wantErr(t, c.Run(t.Context(), func(n *node) error {
			srv := &server.Stream{Limit: 1}
			srv.Handler = func(conn net.Conn) error {
				for c.Stop(); !srv.Stopping(); {
					wantErr(t, greenlet.Yield(), nil)
				}
				_, err := conn.Write([]byte{1})
				return err
			}
			return n.Serve(port, srv)
		}), nil)
		for _, conn := range conns {
			if readByte(t, conn) != 1 {
				t.Error("wrong answer")
			}
		}
	})
}

func TestZeroValuesNameTheCure(t *testing.T) {
	_, listener := new(cluster.Port).Listener()
	_, call := cluster.Call(nil, 0, index)
	_, listen := new(cluster.ListenConfig).Listen(nil, "tcp", "127.0.0.1:0") //nolint:staticcheck // the misuse under test
	for cure, errs := range map[string][]error{
		"cluster.Listen":     {listener, new(cluster.Port).Close()},
		"cluster.New":        {call, new(cluster.Cluster[[]int]).Broadcast(func(*node) {})},
		"main was given":     {new(node).WaitStop(), new(node).Serve(new(cluster.Port), new(server.Stream))},
		"context.Background": {listen},
	} {
		for _, err := range errs {
			if err == nil || !strings.Contains(err.Error(), cure) {
				t.Errorf("got error %v, want one that says %q", err, cure)
			}
		}
	}
}

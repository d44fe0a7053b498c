package netshim_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
)

// netAPI is what package net and netshim have in common.
type netAPI struct {
	dial         func(ctx context.Context, network, address string) (net.Conn, error)
	listen       func(network, address string) (net.Listener, error)
	listenPacket func(network, address string) (net.PacketConn, error)
}

var (
	standardAPI = netAPI{new(net.Dialer).DialContext, net.Listen, net.ListenPacket}
	shimAPI     = netAPI{new(netshim.Dialer).DialContext, netshim.Listen, netshim.ListenPacket}
)

// scene is a fresh connection and its listener, made by one netAPI.
type scene struct {
	netAPI
	t          *testing.T
	network    string
	listener   net.Listener
	conn, peer net.Conn
}

func newScene(t *testing.T, api netAPI, network string) scene {
	l, err := api.listen(network, freeAddress(t, network))
	noError(t, err)
	c, err := api.dial(t.Context(), network, l.Addr().String())
	noError(t, err)
	return scene{api, t, network, closeLater(t, l), closeLater(t, c), acceptFrom(t, l)}
}

func (s scene) closed() net.Conn  { noError(s.t, s.conn.Close()); return s.conn }
func (s scene) expired() net.Conn { noError(s.t, s.conn.SetDeadline(longAgo)); return s.conn }

func (s scene) closedListener() net.Listener { noError(s.t, s.listener.Close()); return s.listener }

func (s scene) dialError(network, address string) error {
	return errOf(s.dial(s.t.Context(), network, address))
}

func (s scene) dialUntil(deadline time.Time, cancelled bool) error {
	ctx, cancel := context.WithDeadline(s.t.Context(), deadline)
	defer cancel()
	if cancelled {
		cancel()
	}
	return errOf(s.dial(ctx, s.network, s.listener.Addr().String()))
}

func (s scene) packetConn() net.PacketConn {
	network := map[string]string{"tcp": "udp", "unix": "unixgram"}[s.network]
	c, err := s.listenPacket(network, freeAddress(s.t, network))
	noError(s.t, err)
	return closeLater(s.t, c)
}

func setListenerDeadline(l net.Listener, when time.Time) error {
	return l.(interface{ SetDeadline(time.Time) error }).SetDeadline(when)
}

func rawOf(t *testing.T, socket any) syscall.RawConn {
	t.Helper()
	raw, err := socket.(syscall.Conn).SyscallConn()
	noError(t, err)
	return raw
}

func never(uintptr) bool { return false }

var errorScenes = map[string]func(s scene) error{
	"read at end of file":      func(s scene) error { noError(s.t, s.peer.Close()); return readByte(s.conn) },
	"read closed":              func(s scene) error { return readByte(s.closed()) },
	"read expired":             func(s scene) error { return readByte(s.expired()) },
	"read closed and expired":  func(s scene) error { s.expired(); return readByte(s.closed()) },
	"read accepted and closed": func(s scene) error { noError(s.t, s.peer.Close()); return readByte(s.peer) },
	"empty read":               func(s scene) error { return errOf(s.conn.Read(nil)) },
	"empty read closed":        func(s scene) error { return errOf(s.closed().Read(nil)) },
	"empty read expired":       func(s scene) error { return errOf(s.expired().Read(nil)) },
	"write closed":             func(s scene) error { return errOf(s.closed().Write([]byte{1})) },
	"write expired":            func(s scene) error { return errOf(s.expired().Write([]byte{1})) },
	"write after CloseWrite":   func(s scene) error { noError(s.t, shutWrite(s.conn)); return errOf(s.conn.Write([]byte{1})) },
	"empty write":              func(s scene) error { return errOf(s.conn.Write(nil)) },
	"empty write expired":      func(s scene) error { return errOf(s.expired().Write(nil)) },
	"close twice":              func(s scene) error { return s.closed().Close() },
	"CloseWrite closed":        func(s scene) error { return shutWrite(s.closed()) },
	"SetDeadline closed":       func(s scene) error { return s.closed().SetDeadline(longAgo) },
	"SetReadDeadline closed":   func(s scene) error { return s.closed().SetReadDeadline(longAgo) },
	"SetWriteDeadline closed":  func(s scene) error { return s.closed().SetWriteDeadline(longAgo) },
	"SetReadBuffer closed":     func(s scene) error { return s.closed().(interface{ SetReadBuffer(int) error }).SetReadBuffer(1) },
	"copy to closed":           func(s scene) error { return errOf(io.Copy(s.closed(), io.LimitReader(strings.NewReader("x"), 1))) },
	"raw control closed":       func(s scene) error { return rawOf(s.t, s.closed()).Control(func(uintptr) {}) },
	"raw read closed":          func(s scene) error { return rawOf(s.t, s.closed()).Read(never) },
	"raw read expired":         func(s scene) error { return rawOf(s.t, s.expired()).Read(never) },
	"raw write expired":        func(s scene) error { return rawOf(s.t, s.expired()).Write(never) },
	"read reset": func(s scene) error {
		sendText(s.t, s.conn, "closing on unread data resets")
		noError(s.t, readByte(s.peer))
		noError(s.t, s.peer.Close())
		return readByte(s.conn)
	},

	"accept closed":               func(s scene) error { return errOf(s.closedListener().Accept()) },
	"listener close twice":        func(s scene) error { return s.closedListener().Close() },
	"listener SetDeadline closed": func(s scene) error { return setListenerDeadline(s.closedListener(), longAgo) },
	"accept expired": func(s scene) error {
		noError(s.t, setListenerDeadline(s.listener, longAgo))
		return errOf(s.listener.Accept())
	},

	"listen in use":           func(s scene) error { return errOf(s.listen(s.network, s.listener.Addr().String())) },
	"listen unknown network":  func(s scene) error { return errOf(s.listen("pigeon", "127.0.0.1:0")) },
	"listen packet network":   func(s scene) error { return errOf(s.listen("udp", "127.0.0.1:0")) },
	"listen without port":     func(s scene) error { return errOf(s.listen("tcp", "127.0.0.1")) },
	"listen in the wrong one": func(s scene) error { return errOf(s.listen("tcp6", "127.0.0.1:0")) },
	"listen missing folder":   func(s scene) error { return errOf(s.listen("unix", freeAddress(s.t, "unix")+"/s")) },
	"listen path too long":    func(s scene) error { return errOf(s.listen("unix", freeAddress(s.t, "unix")+strings.Repeat("s", 200))) },

	"dial refused":         func(s scene) error { return s.dialError("tcp", refusingAddress(s.t)) },
	"dial missing path":    func(s scene) error { return s.dialError("unix", freeAddress(s.t, "unix")) },
	"dial unknown network": func(s scene) error { return s.dialError("pigeon", s.listener.Addr().String()) },
	"dial without address": func(s scene) error { return s.dialError(s.network, "") },
	"dial without port":    func(s scene) error { return s.dialError("tcp", "127.0.0.1") },
	"dial port too large":  func(s scene) error { return s.dialError("tcp", "127.0.0.1:65536") },
	"dial wrong family":    func(s scene) error { return s.dialError("tcp6", refusingAddress(s.t)) },
	"dial cancelled":       func(s scene) error { return s.dialUntil(time.Now().Add(time.Hour), true) },
	"dial expired":         func(s scene) error { return s.dialUntil(longAgo, false) },

	"packet listen on a stream network": func(s scene) error { return errOf(s.listenPacket("tcp", "127.0.0.1:0")) },
	"packet write to the wrong kind":    func(s scene) error { return errOf(s.packetConn().WriteTo(nil, &net.IPAddr{})) },
	"packet read expired": func(s scene) error {
		c := s.packetConn()
		noError(s.t, c.SetDeadline(longAgo))
		_, _, err := c.ReadFrom(nil)
		return err
	},
	"packet write closed": func(s scene) error {
		c := s.packetConn()
		noError(s.t, c.Close())
		return errOf(c.WriteTo(nil, c.LocalAddr()))
	},
}

func TestErrorsHaveTheShapeOfPackageNets(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("the scenes need unixgram, and an empty Read of package net's that does not wait")
	}
	for _, network := range streamNetworks {
		t.Run(network, func(t *testing.T) {
			want := map[string]string{}
			for name, provoke := range errorScenes {
				want[name] = shapeOf(provoke(newScene(t, standardAPI, network)))
			}
			compare := func(t *testing.T) {
				for name, provoke := range errorScenes {
					if got := shapeOf(provoke(newScene(t, shimAPI, network))); got != want[name] {
						t.Errorf("%s:\n got %s\nwant %s", name, got, want[name])
					}
				}
			}
			t.Run("plain", compare)
			testkit.Run(t, compare)
		})
	}
}

var portsAndFolders = regexp.MustCompile(`[0-9]{3,}`)

// shapeOf describes all that a caller can learn from err, less what varies by run.
func shapeOf(err error) string {
	if err == nil {
		return "no error"
	}
	timeout, temporary := verdicts(err)
	shape := fmt.Sprintf("%q timeout=%v temporary=%v", err, timeout, temporary)
	for layer := err; layer != nil; layer = errors.Unwrap(layer) {
		switch e := layer.(type) { //nolint:errorlint // the layers themselves are under test
		case *net.OpError:
			shape += fmt.Sprintf(" OpError(%s %s %T %T)", e.Op, e.Net, e.Source, e.Addr)
		case *os.SyscallError, syscall.Errno, *net.AddrError, *net.DNSError, net.UnknownNetworkError:
			shape += fmt.Sprintf(" %T", e)
		}
	}
	// Only the first match counts: whether a late dial also matches
	// os.ErrDeadlineExceeded depends, in package net, on how late it was.
	for _, sentinel := range []error{io.EOF, net.ErrClosed, context.Canceled, context.DeadlineExceeded, os.ErrDeadlineExceeded} {
		if errors.Is(err, sentinel) {
			shape += fmt.Sprintf(" is(%v)", sentinel)
			break
		}
	}
	return portsAndFolders.ReplaceAllString(shape, "N")
}

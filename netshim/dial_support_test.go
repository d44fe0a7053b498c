package netshim_test

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"syscall"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
)

// inHubAndOut runs body as a greenlet in each configuration, and on a plain goroutine.
func inHubAndOut(t *testing.T, body func(t *testing.T)) {
	t.Run("greenlet", func(t *testing.T) { testkit.Run(t, body) })
	testkit.Plain(t, body)
}

// opened takes a constructor's results, and closes the socket when the test ends.
func opened[C io.Closer](c C, err error) func(*testing.T) C {
	return func(t *testing.T) C {
		t.Helper()
		succeeds(t, err)
		t.Cleanup(func() { _ = c.Close() })
		return c
	}
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failsWith(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

// connectTo returns both ends of a new connection to l.
func connectTo(t *testing.T, l net.Listener) (client, server net.Conn) {
	t.Helper()
	client = opened(netshim.Dial(l.Addr().Network(), l.Addr().String()))(t)
	return client, opened(l.Accept())(t)
}

func loopbackTCPConns(t *testing.T) (client, server *netshim.TCPConn) {
	t.Helper()
	c, s := connectTo(t, opened(netshim.Listen("tcp", "127.0.0.1:0"))(t))
	return c.(*netshim.TCPConn), s.(*netshim.TCPConn)
}

// carries checks that text written to one end comes out of the other.
func carries(t *testing.T, from io.Writer, to io.Reader, text string) {
	t.Helper()
	_, err := io.WriteString(from, text)
	succeeds(t, err)
	got := make([]byte, len(text))
	_, err = io.ReadFull(to, got)
	if err != nil || string(got) != text {
		t.Fatalf("read %q, %v; want %q", got, err, text)
	}
}

func withDescriptor(t *testing.T, c syscall.Conn, fn func(fd int) error) {
	t.Helper()
	raw, err := c.SyscallConn()
	succeeds(t, err)
	succeeds(t, raw.Control(func(fd uintptr) { err = fn(int(fd)) }))
	succeeds(t, err)
}

func needIPv6Loopback(t *testing.T) {
	t.Helper()
	l, err := net.Listen("tcp6", "[::1]:0")
	if err != nil {
		t.Skipf("no IPv6 loopback: %v", err)
	}
	succeeds(t, l.Close())
}

// resolverAnswering resolves every name to ips, from memory.
func resolverAnswering(ips ...string) *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			defer server.Close()
			_ = answerOneQuery(server, ips) // a failure shows as a failed lookup
		}()
		return client, nil
	}}
}

func answerOneQuery(c net.Conn, ips []string) error {
	var size uint16
	if err := binary.Read(c, binary.BigEndian, &size); err != nil {
		return err
	}
	query := make([]byte, size)
	if _, err := io.ReadFull(c, query); err != nil {
		return err
	}
	var m dnsmessage.Message
	if err := m.Unpack(query); err != nil {
		return err
	}
	m.Response, m.Authoritative = true, true
	question := m.Questions[0]
	header := dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}
	for _, text := range ips {
		switch ip := netip.MustParseAddr(text); {
		case ip.Is4() && question.Type == dnsmessage.TypeA:
			m.Answers = append(m.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AResource{A: ip.As4()}})
		case ip.Is6() && question.Type == dnsmessage.TypeAAAA:
			m.Answers = append(m.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AAAAResource{AAAA: ip.As16()}})
		}
	}
	reply, err := m.Pack()
	if err != nil {
		return err
	}
	_, err = c.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...))
	return err
}

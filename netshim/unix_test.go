//go:build unix

package netshim_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
)

// freshSocketPath avoids t.TempDir, whose paths can be too long for a socket address.
func freshSocketPath(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "netshim")
	succeeds(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "s")
}

func expectPath(t *testing.T, path string, want bool, when string) {
	t.Helper()
	if _, err := os.Lstat(path); (err == nil) != want {
		t.Fatalf("%s: the path exists: %v, want %v", when, err == nil, want)
	}
}

func TestUnixListenerRemovesOnlyItsOwnPath(t *testing.T) {
	path := freshSocketPath(t)
	first := opened(netshim.Listen("unix", path))(t)
	_, err := netshim.Listen("unix", path)
	failsWith(t, err, syscall.EADDRINUSE)
	expectPath(t, path, true, "after a failed Listen")
	succeeds(t, first.Close())
	expectPath(t, path, false, "after Close")

	second := opened(netshim.ListenUnix("unix", &net.UnixAddr{Name: path}))(t)
	failsWith(t, first.Close(), net.ErrClosed)
	expectPath(t, path, true, "after the former owner's second Close")
	succeeds(t, opened(netshim.FileListener(opened(second.File())(t)))(t).Close())
	expectPath(t, path, true, "after closing a FileListener")
	second.SetUnlinkOnClose(false)
	succeeds(t, second.Close())
	expectPath(t, path, true, "after opting out")
}

func TestUnixAbstractNameIsNotAPath(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("abstract names are Linux's")
	}
	t.Chdir(t.TempDir())
	name := fmt.Sprintf("@netshim-test-%d", os.Getpid())
	succeeds(t, os.WriteFile(name, nil, 0o600))
	l := opened(netshim.Listen("unix", name))(t)
	client, server := connectTo(t, l)
	carries(t, client, server, "abstract")
	if l.Addr().String() != name || client.RemoteAddr().String() != name {
		t.Errorf("%s is called %v and %v", name, l.Addr(), client.RemoteAddr())
	}
	succeeds(t, l.Close())
	expectPath(t, name, true, "a file of the same name")
}

func TestUnixFullBacklogFailsAtOnce(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems refuse the connection")
	}
	inHubAndOut(t, func(t *testing.T) {
		l := opened(netshim.Listen("unix", freshSocketPath(t)))(t).(*netshim.UnixListener)
		withDescriptor(t, l, func(fd int) error { return unix.Listen(fd, 0) })
		opened(netshim.Dial("unix", l.Addr().String()))(t)
		_, err := netshim.Dial("unix", l.Addr().String())
		failsWith(t, err, syscall.EAGAIN)
	})
}

func TestUnixPacketKeepsBoundariesAndEnds(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "darwin" {
		t.Skip("macOS has no unixpacket")
	}
	inHubAndOut(t, func(t *testing.T) {
		client, server := connectTo(t, opened(netshim.Listen("unixpacket", freshSocketPath(t)))(t))
		_, first := io.WriteString(client, "one")
		_, second := io.WriteString(client, "two")
		succeeds(t, errors.Join(first, second, client.(*netshim.UnixConn).CloseWrite()))
		p := make([]byte, 16)
		for _, want := range []string{"one", "two"} {
			if n, err := server.Read(p); err != nil || string(p[:n]) != want {
				t.Fatalf("read %q, %v; want %q", p[:n], err, want)
			}
		}
		_, err := server.Read(p)
		failsWith(t, err, io.EOF)
		carries(t, server, client, "the other half works")
	})
}

func TestUnixDatagrams(t *testing.T) {
	t.Parallel()
	inHubAndOut(t, func(t *testing.T) {
		at := &net.UnixAddr{Net: "unixgram", Name: freshSocketPath(t)}
		server := opened(netshim.ListenUnixgram("unixgram", at))(t)
		p := make([]byte, 16)

		_, err := opened(netshim.Dial("unixgram", at.Name))(t).Write(nil)
		succeeds(t, err)
		if n, from, err := server.ReadFrom(p); n != 0 || from != nil || err != nil {
			t.Errorf("an empty datagram from a nameless socket read as %d, %#v, %v", n, from, err)
		}

		named := opened(netshim.DialUnix("unixgram", &net.UnixAddr{Name: freshSocketPath(t)}, at))(t)
		_, err = io.WriteString(named, "question")
		succeeds(t, err)
		_, from, err := server.ReadFrom(p)
		succeeds(t, err)
		_, err = server.WriteTo([]byte("answer"), from)
		succeeds(t, err)
		if n, err := named.Read(p); err != nil || string(p[:n]) != "answer" {
			t.Errorf("read %q, %v", p[:n], err)
		}

		_, err = named.WriteTo(p, at)
		failsWith(t, err, net.ErrWriteToConnected)
		_, err = server.WriteTo(p, &net.UnixAddr{Net: "unix", Name: at.Name})
		failsWith(t, err, syscall.EAFNOSUPPORT)
		succeeds(t, server.Close())
		expectPath(t, at.Name, true, "after closing a datagram socket")
	})
}

func TestUnixPassesDescriptors(t *testing.T) {
	inHubAndOut(t, func(t *testing.T) {
		testkit.NeedPoller(t, "control data on Unix sockets")
		client, server := connectTo(t, opened(netshim.Listen("unix", freshSocketPath(t)))(t))
		r, w, err := os.Pipe()
		succeeds(t, err)
		defer r.Close()
		defer w.Close()
		_, _, err = client.(*netshim.UnixConn).WriteMsgUnix([]byte("x"), unix.UnixRights(int(w.Fd())), nil)
		succeeds(t, err)

		oob := make([]byte, unix.CmsgSpace(4))
		_, oobn, _, _, err := server.(*netshim.UnixConn).ReadMsgUnix(make([]byte, 1), oob)
		succeeds(t, err)
		messages, err := unix.ParseSocketControlMessage(oob[:oobn])
		succeeds(t, err)
		fds, err := unix.ParseUnixRights(&messages[0])
		succeeds(t, err)
		received := os.NewFile(uintptr(fds[0]), "received")
		defer received.Close()
		if flags, err := unix.FcntlInt(received.Fd(), unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC == 0 {
			t.Errorf("the descriptor would leak into a child: flags %#x, %v", flags, err)
		}
		carries(t, received, r, "through the passed pipe")
	})
}

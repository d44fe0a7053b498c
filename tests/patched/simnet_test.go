//go:build linux && !basepatch

package patched

import (
	"bytes"
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/internal/testkit/filetest"
	"github.com/greenhub/greenhub/osshim"
	"github.com/greenhub/greenhub/sim"
)

// networkBehaviours use only package net, on loopback.
var networkBehaviours = map[string]func(t *testing.T){
	"a large transfer arrives whole, then ends": func(t *testing.T) {
		near, far := connected(t)
		data := bytes.Repeat([]byte("greenhub"), 1<<16)
		go func() {
			must((&net.Buffers{data[:5], data[5:]}).WriteTo(near))
			check(near.(*net.TCPConn).CloseWrite())
		}()
		equal(t, "same bytes", bytes.Equal(must(io.ReadAll(far)), data), true)
		must(far.Write([]byte{1}))
		equal(t, "bytes the other way", must(near.Read(data)), 1)
	},
	"the ends agree on their addresses": func(t *testing.T) {
		near, far := connected(t)
		equal(t, "near", near.LocalAddr().(*net.TCPAddr).String(), far.RemoteAddr().String())
		equal(t, "far", far.LocalAddr().String(), near.RemoteAddr().String())
	},
	"a closed port refuses, and a taken one is in use": func(t *testing.T) {
		l := listen(t)
		address := l.Addr().String()
		_, err := net.Listen("tcp", address)
		equal(t, "listen", fmt.Sprint(err), "listen tcp "+address+": bind: address already in use")
		check(l.Close())
		_, err = net.Dial("tcp", address)
		equal(t, "dial", fmt.Sprint(err), "dial tcp "+address+": connect: connection refused")
	},
	"a deadline ends a wait, and can be cleared": func(t *testing.T) {
		near, far := connected(t)
		check(near.SetDeadline(time.Now().Add(5 * moment)))
		_, err := near.Read(make([]byte, 1))
		matches(t, err, os.ErrDeadlineExceeded)
		check(near.SetDeadline(time.Time{}))
		echo(near, far)
		check(near.SetWriteDeadline(time.Now().Add(20 * moment)))
		matches(t, untilFailure(func() error { _, err := near.Write(make([]byte, 1<<20)); return err })(), os.ErrDeadlineExceeded)
	},
	"Close ends a wait": func(t *testing.T) {
		near, _ := connected(t)
		l := listen(t)
		time.AfterFunc(moment, func() { check(near.Close()); check(l.Close()) })
		_, err := near.Read(make([]byte, 1))
		matches(t, err, net.ErrClosed)
		_, err = l.Accept()
		matches(t, err, net.ErrClosed)
	},
	"a linger of zero resets": func(t *testing.T) {
		near, far := connected(t)
		check(far.(*net.TCPConn).SetLinger(0))
		check(far.Close())
		_, err := near.Read(make([]byte, 1))
		matches(t, err, syscall.ECONNRESET)
		_, err = near.Write([]byte{1})
		matches(t, err, syscall.EPIPE)
	},
	"a kill or timeout ends a wait": func(t *testing.T) { endsByCancellation(t, stuckCalls["Read"](t)) },
	"the descriptor takes system calls": func(t *testing.T) {
		near, far := connected(t)
		raw := must(near.(syscall.Conn).SyscallConn())
		check(raw.Control(func(fd uintptr) { check(syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_NODELAY, 1)) }))
		time.AfterFunc(moment, func() { must(far.Write([]byte("x"))) })
		var peeked, read [1]byte
		check(raw.Read(func(fd uintptr) bool {
			_, _, err := syscall.Recvfrom(int(fd), peeked[:], syscall.MSG_PEEK)
			return err == nil && must(syscall.Read(int(fd), read[:])) == 1
		}))
		equal(t, "bytes", string(peeked[:])+string(read[:]), "xx")
	},
	"datagrams keep their bounds and senders": func(t *testing.T) {
		server := must(net.ListenPacket("udp", "127.0.0.1:0")).(*net.UDPConn)
		client := must(net.Dial("udp", server.LocalAddr().String()))
		defer client.Close()
		buffer := make([]byte, 3)
		must(client.Write([]byte("first")))
		n, _, _, from, err := server.ReadMsgUDP(buffer, nil)
		equal(t, "received", fmt.Sprint(string(buffer[:n]), " ", from, err), fmt.Sprint("fir ", client.LocalAddr(), nil))
		must(server.WriteTo([]byte("ok"), from))
		equal(t, "answer", string(buffer[:must(client.Read(buffer))]), "ok")
		check(server.Close())
		must(client.Write(buffer))
		_, err = client.Read(buffer)
		matches(t, err, syscall.ECONNREFUSED)
	},
	"a Unix socket carries bytes": func(t *testing.T) {
		l := must(net.Listen("unix", "@greenhub-"+cryptorand.Text()))
		defer l.Close()
		near, far := must(net.Dial("unix", l.Addr().String())), must(l.Accept())
		defer near.Close()
		defer far.Close()
		echo(near, far)
	},
}

func TestSimulatedNetworkBehavesAsTheKernels(t *testing.T) {
	needPatch(t)
	for name, behaviour := range networkBehaviours {
		t.Run(name, func(t *testing.T) {
			run(t, func() { behaviour(t) })
			simulate(t, func() { behaviour(t) })
		})
	}
}

func TestSimulatedFilesBehaveAsTheKernels(t *testing.T) {
	needPatch(t)
	for name, behaviour := range filetest.Behaviours {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			simulate(t, func() { behaviour(t, dir) })
			equal(t, "real files made", len(must(os.ReadDir(dir))), 0)
		})
	}
}

func TestNothingReachesTheRealMachine(t *testing.T) {
	needPatch(t)
	l := listen(t)
	near, _ := connected(t)
	simulate(t, func() {
		_, err := net.Dial("tcp", l.Addr().String())
		matches(t, err, syscall.ECONNREFUSED)
		_, err = net.LookupHost("greenhub.test")
		contains(t, fmt.Sprint(err), "no such host")
		_, errWrite := near.Write([]byte{1})
		_, errRaw := syscall.Socket(syscall.AF_PACKET, syscall.SOCK_RAW, 0)
		_, errStart := os.StartProcess(os.Args[0], nil, new(os.ProcAttr))
		for _, err := range []error{errWrite, errRaw, errStart} {
			matches(t, err, errors.ErrUnsupported)
			contains(t, fmt.Sprint(err), "not available in a simulation")
		}
	})
}

// One that stayed open would keep its record in the runtime for ever.
func TestRunClosesEverySocketLeft(t *testing.T) {
	var left []net.Listener
	simulate(t, func() {
		for range 3 {
			l := must(net.Listen("tcp", ":0"))
			left = append(left, l)
			go func() { _, _ = l.Accept() }()
			time.Sleep(time.Second)
		}
	})
	for _, l := range left {
		matches(t, l.(*net.TCPListener).SetDeadline(time.Time{}), net.ErrClosed)
	}
}

func serveName() error {
	return http.ListenAndServe(":80", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		must(io.WriteString(w, must(os.Hostname())))
	}))
}

func TestNoRequestCrossesAPartitionOnASharedTransport(t *testing.T) {
	needPatch(t)
	for _, transport := range []http.RoundTripper{http.DefaultTransport, new(http.Transport)} {
		client := &http.Client{Transport: transport, Timeout: time.Second}
		simulate(t, func() {
			web := sim.NewHost("web", serveName)
			time.Sleep(time.Second)
			equal(t, "answer", fetch(client, "http://web"), "web")
			on("cut-off", func() {
				sim.Partition(sim.CurrentHost(), web)
				matches(t, download(client, "http://web"), context.DeadlineExceeded)
			})
		})
	}
}

func TestEachHostHasItsOwnDisk(t *testing.T) {
	simulate(t, func() {
		check(osshim.WriteFile("/note", []byte("main's"), 0o600))
		equal(t, "read by os", string(must(os.ReadFile("/note"))), "main's")
		on("other", func() {
			_, err := osshim.ReadFile("/note")
			matches(t, err, fs.ErrNotExist)
			file := must(osshim.Create("/note"))
			must(file.Write([]byte("other's")))
			check(file.Sync())
			check(file.Close())
			equal(t, "read by osshim", string(must(osshim.ReadFile("/note"))), "other's")
			contains(t, string(must(os.ReadFile("doc.go"))), "package patched")
		})
	})
}

func TestDiskFaults(t *testing.T) {
	simulate(t, func() {
		host, file := sim.CurrentHost(), must(os.Create("/log"))
		host.SetDiskCapacity(1000)
		_, err := file.Write(make([]byte, 2000))
		matches(t, err, syscall.ENOSPC)
		host.FailDisk(func(op sim.DiskOp, path string) syscall.Errno {
			if op == sim.DiskSync && path == "/log" {
				return syscall.EIO
			}
			return 0
		})
		matches(t, file.Sync(), syscall.EIO)
		host.FailDisk(nil)
		matches(t, file.Sync(), nil)
	})
}

func TestCrashKeepsWhatWasSynced(t *testing.T) {
	needPatch(t)
	kept := map[string]bool{}
	check(sim.Search(func() error {
		db := sim.NewHost("db", nil)
		check(db.Spawn(func() error {
			file := must(os.Create("/log"))
			must(file.WriteString("synced"))
			check(file.Sync())
			check(must(os.Open("/")).Sync())
			must(file.WriteString(" and not"))
			return nil
		}).Join())
		db.Restart()
		return db.Spawn(func() error { kept[string(must(os.ReadFile("/log")))] = true; return nil }).Join()
	}, sim.WithSeeds(30)))
	equal(t, "both outcomes", kept["synced"] && kept["synced and not"], true)
	for content := range kept {
		equal(t, "the synced part", content[:6], "synced")
	}
}

func TestCrashCanTearAWriteThatIsBeingSynced(t *testing.T) {
	needPatch(t)
	const size = 4096
	torn := false
	check(sim.Search(func() error {
		db := sim.NewHost("db", nil)
		db.Spawn(func() error {
			file := must(os.Create("/log"))
			check(must(os.Open("/")).Sync())
			for {
				must(file.Write(bytes.Repeat([]byte{1}, size)))
				check(file.Sync())
			}
		})
		time.Sleep(10 * time.Millisecond)
		db.Restart()
		return db.Spawn(func() error {
			torn = torn || bytes.Count(must(os.ReadFile("/log")), []byte{1})%size != 0
			return nil
		}).Join()
	}, sim.WithSeeds(30)))
	equal(t, "some seed tore a write", torn, true)
}

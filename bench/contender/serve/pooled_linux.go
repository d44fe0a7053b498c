package main

import (
	"errors"
	"net"

	"golang.org/x/sys/unix"
)

func init() {
	servers["goroutines-pooled"] = func() error { return serveGoroutines(echoPooledRaw) }
}

// echoPooledRaw is echoPooled for package net, which can wait without a buffer
// only through the raw descriptor.
func echoPooledRaw(conn net.Conn) {
	defer conn.Close()
	raw, err := conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		return
	}
	var buf *[]byte
	var n int
	tryRead := func(fd uintptr) (done bool) {
		buf = buffers.Get().(*[]byte)
		n, err = unix.Read(int(fd), *buf)
		if errors.Is(err, unix.EAGAIN) {
			buffers.Put(buf)
			buf = nil
		}
		return buf != nil
	}
	for err == nil {
		if raw.Read(tryRead) != nil || n <= 0 {
			return
		}
		_, err = conn.Write((*buf)[:n])
		buffers.Put(buf)
	}
}

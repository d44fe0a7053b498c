package main

import (
	"log"
	"net"
	"sync"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/netshim"
)

func serveGoroutines(handle func(net.Conn)) error {
	listener, err := announce(net.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go handle(conn)
	}
}

func serveGreenlets(handle func(net.Conn)) func() error {
	return func() error {
		listener, err := announce(netshim.Listen)
		if err != nil {
			return err
		}
		defer listener.Close()
		for {
			conn, err := listener.Accept()
			if err != nil {
				return err
			}
			greenlet.Spawn(func() error {
				handle(conn)
				return nil
			})
		}
	}
}

// echo reports no error, since the load generator notices a missing reply.
func echo(conn net.Conn) {
	defer conn.Close()
	buf := make([]byte, *bufferSize)
	for {
		n, err := conn.Read(buf)
		if err != nil {
			return
		}
		if _, err := conn.Write(buf[:n]); err != nil {
			return
		}
	}
}

// echoBatched lets the hub send the replies of several connections together.
func echoBatched(conn net.Conn) {
	if err := netshim.BatchWrites(conn, true); err != nil {
		log.Fatal(err)
	}
	echo(conn)
}

var buffers = sync.Pool{New: func() any { return new(make([]byte, *bufferSize)) }}

// echoPooled holds no buffer while its connection is idle.
func echoPooled(conn net.Conn) {
	defer conn.Close()
	for netshim.WaitReadable(conn) == nil {
		buf := buffers.Get().(*[]byte)
		n, err := conn.Read(*buf)
		if err == nil {
			_, err = conn.Write((*buf)[:n])
		}
		buffers.Put(buf)
		if err != nil {
			return
		}
	}
}

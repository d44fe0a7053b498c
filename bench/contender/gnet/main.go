// Gnet is an echo server on one gnet event loop, which is gnet's default. It is
// a program of its own because importing gnet starts goroutines and timers.
package main

import (
	"log"
	"net"
	"os"

	"github.com/panjf2000/gnet/v2"
)

type echo struct{ gnet.BuiltinEventEngine }

func (*echo) OnBoot(engine gnet.Engine) gnet.Action {
	fd, err := engine.Dup() // the only way to learn which port the system chose
	if err != nil {
		log.Fatal(err)
	}
	file := os.NewFile(uintptr(fd), "listener")
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		log.Fatal(err)
	}
	defer listener.Close()
	log.Print("listening on ", listener.Addr())
	return gnet.None
}

func (*echo) OnTraffic(conn gnet.Conn) gnet.Action {
	data, err := conn.Next(-1)
	if err == nil {
		_, err = conn.Write(data)
	}
	if err != nil {
		return gnet.Close
	}
	return gnet.None
}

func main() {
	log.Fatal(gnet.Run(new(echo), "tcp://127.0.0.1:0", gnet.WithTCPNoDelay(gnet.TCPNoDelay)))
}

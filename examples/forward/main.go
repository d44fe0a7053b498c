// Forward relays TCP connections from one address to another. An interrupt or
// SIGTERM stops it, after the open connections have had time to finish.
//
//	go run ./examples/forward -listen 127.0.0.1:8080 -to 127.0.0.1:8000
package main

import (
	"errors"
	"flag"
	"io"
	"log"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/osshim"
)

const (
	maxConnections = 1000
	dialTimeout    = 5 * time.Second
	grace          = 5 * time.Second
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "address to accept connections on")
	target := flag.String("to", "127.0.0.1:8000", "address to forward them to")
	flag.Parse()
	if err := hub.Run(func() error { return run(*listen, *target) }); err != nil {
		log.Fatal(err)
	}
}

func run(address, target string) error {
	listener, err := netshim.Listen("tcp", address)
	if err != nil {
		return err
	}
	forwarder := newForwarder(target)
	stop := osshim.HandleSignal(func(os.Signal) error {
		return forwarder.Shutdown(grace)
	}, os.Interrupt, syscall.SIGTERM)
	defer stop()
	log.Printf("forwarding %s to %s", listener.Addr(), target)
	return forwarder.Serve(listener)
}

func newForwarder(target string) *server.Stream {
	return &server.Stream{
		Limit:   maxConnections,
		Handler: func(client net.Conn) error { return forward(client, target) },
	}
}

// forward relays both directions until both have ended, or either fails.
func forward(client net.Conn, target string) error {
	var upstream net.Conn
	err := greenlet.Timeout(dialTimeout, func() (err error) {
		upstream, err = netshim.Dial("tcp", target)
		return err
	})
	if err != nil {
		return err
	}
	defer upstream.Close()
	return greenlet.Scope(func(group *greenlet.Group) error {
		group.Spawn(func() error { return relay(upstream, client) })
		return relay(client, upstream)
	})
}

// relay copies src to dst and passes on its end, leaving the other direction
// open for a reply.
func relay(dst, src net.Conn) error {
	if _, err := io.Copy(dst, src); err != nil {
		return err
	}
	err := dst.(*netshim.TCPConn).CloseWrite()
	if errors.Is(err, syscall.ENOTCONN) { // the peer has gone already
		return nil
	}
	return err
}

// Kv is a Redis-protocol server over a plain map, in blocking style and with
// no lock: each client is a greenlet, and only one greenlet runs at a time.
//
//	go run ./examples/kv -addr 127.0.0.1:6379
//	redis-cli incr visits
//
// It knows PING, GET, SET (with EX or PX), DEL, INCR, LPUSH and BLPOP, and
// answers a pipeline with as few writes as it can. A request may have 1,024
// arguments and 1 MiB of data; one that is larger or malformed gets an error
// and ends its connection. A client that stops reading replies is not read
// from either. There is no authentication, persistence or limit on the store.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/timeshim"
)

func main() {
	address := flag.String("addr", "127.0.0.1:6379", "listen on `HOST:PORT`")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q; give the address as -addr HOST:PORT", flag.Arg(0))
	}
	if err := run(*address); err != nil {
		log.Fatal(err)
	}
}

// run serves until the process is interrupted or terminated.
func run(address string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := netshim.Listen("tcp", address)
	if err != nil {
		return err
	}
	defer listener.Close()
	log.Print("listening on ", listener.Addr())

	return hub.Run(func() error {
		err := greenlet.WithContext(ctx, func() error { return serve(listener, newStore()) })
		if ctx.Err() != nil {
			return nil // Run now kills the clients and waits for them
		}
		return err
	}, hub.WithBaton(hub.CoroutineBaton))
}

// serve gives each connection a greenlet, until it is cancelled or the
// listener is closed.
func serve(listener net.Listener, db *store) error {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil
		}
		if err != nil {
			if greenlet.Cancelled() != nil {
				return err
			}
			log.Print(err) // out of descriptors, most likely, until a client leaves
			if err := timeshim.Sleep(100 * time.Millisecond); err != nil {
				return err
			}
			continue
		}
		g := greenlet.Spawn(func() error {
			newClient(conn, db).serve()
			return nil
		})
		g.Link(func(*greenlet.Greenlet) { conn.Close() }) // even if g is killed before it starts
	}
}

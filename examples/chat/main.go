// Chat is a chat room for browsers, with long polling. Every request is a
// greenlet of one hub, so the room has no lock.
//
//	go run ./examples/chat
package main

import (
	"flag"
	"log"
	"net/http"
	"os"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/osshim"
)

const grace = 5 * time.Second

func main() {
	listen := flag.String("listen", "127.0.0.1:8000", "address to serve on")
	flag.Parse()
	if err := hub.Run(func() error { return run(*listen) }); err != nil {
		log.Fatal(err)
	}
}

func run(address string) error {
	listener, err := netshim.Listen("tcp", address)
	if err != nil {
		return err
	}
	var lobby room
	srv := &server.HTTP{
		Handler:   routes(&lobby),
		Configure: func(s *http.Server) { s.ReadTimeout = 10 * time.Second },
	}
	stop := osshim.HandleSignal(func(os.Signal) error {
		lobby.close() // or the polls would use up the grace
		return srv.Shutdown(grace)
	}, os.Interrupt, syscall.SIGTERM)
	defer stop()
	log.Printf("chat at http://%s", listener.Addr())
	return srv.Serve(listener)
}

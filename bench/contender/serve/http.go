package main

import (
	"io"
	"net"
	"net/http"
	"time"

	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
)

var hello = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
	_, _ = io.WriteString(w, "hello, world\n") // the client notices a failure
})

func serveNetHTTP() error {
	listener, err := announce(net.Listen)
	if err != nil {
		return err
	}
	// server.HTTP has this timeout by default.
	return (&http.Server{Handler: hello, ReadHeaderTimeout: 10 * time.Second}).Serve(listener)
}

func serveHubHTTP() error {
	listener, err := announce(netshim.Listen)
	if err != nil {
		return err
	}
	return (&server.HTTP{Handler: hello}).Serve(listener)
}

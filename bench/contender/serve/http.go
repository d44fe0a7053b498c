package main

import (
	"flag"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/greenhub/greenhub/bench/contender/site"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
)

var certificate = flag.String("tls", "", "speak HTTPS, with the certificate and key in this `file`")

// handle reports no failed write, since the load generator notices a missing reply.
func handle(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Content-Type", site.TextType)
		_, _ = io.WriteString(w, site.Greeting)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err == nil {
		body, err = site.Price(body)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", site.JSONType)
	_, _ = w.Write(body)
}

func serveNetHTTP() error {
	config, err := site.TLSConfig(*certificate)
	if err != nil {
		return err
	}
	listener, err := announce(net.Listen)
	if err != nil {
		return err
	}
	// server.HTTP has this timeout by default. Its other limits are not charged to net/http.
	s := &http.Server{Handler: http.HandlerFunc(handle), TLSConfig: config, ReadHeaderTimeout: 10 * time.Second}
	if config != nil {
		return s.ServeTLS(listener, "", "")
	}
	return s.Serve(listener)
}

func serveHubHTTP() error {
	config, err := site.TLSConfig(*certificate)
	if err != nil {
		return err
	}
	listener, err := announce(netshim.Listen)
	if err != nil {
		return err
	}
	return (&server.HTTP{Handler: http.HandlerFunc(handle), TLSConfig: config}).Serve(listener)
}

// Fasthttp serves package site with fasthttp, on a loopback port.
package main

import (
	"crypto/tls"
	"flag"
	"log"
	"net"

	"github.com/valyala/fasthttp"

	"github.com/greenhub/greenhub/bench/contender/site"
)

func main() {
	certificate := flag.String("tls", "", "speak TLS, with the certificate and key in this `file`")
	flag.Parse()
	config, err := site.TLSConfig(*certificate)
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	log.Print("listening on ", listener.Addr())
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	// The others send no Server header.
	log.Fatal((&fasthttp.Server{Handler: handle, NoDefaultServerHeader: true}).Serve(listener))
}

func handle(ctx *fasthttp.RequestCtx) {
	if !ctx.IsPost() {
		ctx.SuccessString(site.TextType, site.Greeting)
		return
	}
	receipt, err := site.Price(ctx.PostBody())
	if err != nil {
		ctx.Error(err.Error(), fasthttp.StatusBadRequest)
		return
	}
	ctx.Success(site.JSONType, receipt)
}

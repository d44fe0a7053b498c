// Serve runs one of the servers that are compared, on a loopback port.
//
//	serve [-buffer BYTES] [-tls FILE] [-cpuprofile FILE] NAME
//
// It is built three ways: by go, by greenhub, and by greenhub with the tag
// "ported", which adds the one-line port and changes nothing else.
package main

import (
	"flag"
	"log"
	"maps"
	"net"
	"slices"

	_ "github.com/greenhub/greenhub/bench/contender/profile"
	"github.com/greenhub/greenhub/hub"
)

var bufferSize = flag.Int("buffer", 4<<10, "`bytes` in a connection's read buffer")

// servers return only if they fail.
var servers = map[string]func() error{
	"goroutines":             func() error { return serveGoroutines(echo) },
	"channel-baton":          inHub(hub.ChannelBaton, serveGreenlets(echo)),
	"channel-batched":        inHub(hub.ChannelBaton, serveGreenlets(echoBatched)),
	"coroutine-baton":        inHub(hub.CoroutineBaton, serveGreenlets(echo)),
	"channel-baton-pooled":   inHub(hub.ChannelBaton, serveGreenlets(echoPooled)),
	"coroutine-baton-pooled": inHub(hub.CoroutineBaton, serveGreenlets(echoPooled)),
	"http-goroutines":        serveNetHTTP,
	"http-channel-baton":     inHub(hub.ChannelBaton, serveHubHTTP),
	"http-coroutine-baton":   inHub(hub.CoroutineBaton, serveHubHTTP),
}

func main() {
	flag.Parse()
	serve, ok := servers[flag.Arg(0)]
	if !ok {
		log.Fatalf("no server is named %q; choose from %v", flag.Arg(0), slices.Sorted(maps.Keys(servers)))
	}
	log.Fatal(serve())
}

func inHub(baton hub.Baton, serve func() error) func() error {
	return func() error { return hub.Run(serve, hub.WithBaton(baton)) }
}

// announce opens a listener with package net's Listen or netshim's, and logs its address.
func announce(listen func(network, address string) (net.Listener, error)) (net.Listener, error) {
	listener, err := listen("tcp", "127.0.0.1:0")
	if err == nil {
		log.Print("listening on ", listener.Addr())
	}
	return listener, err
}

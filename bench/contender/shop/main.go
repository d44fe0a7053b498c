// Shop is a whole service on a loopback port: JSON in, a shared cache, one call
// to Redis, and JSON out. gevent/shop.py is its twin.
//
//	shop -redis ADDRESS [-cpuprofile FILE] goroutines|one-hub|every-core
//
// The last two need the patched build, in which go-redis cooperates.
package main

import (
	"context"
	"flag"
	"log"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	_ "github.com/greenhub/greenhub/bench/contender/profile"
	"github.com/greenhub/greenhub/cluster"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
)

const (
	address   = "127.0.0.1:0"
	cacheSize = 10_000
	poolSize  = 100 // as many as there are clients, so that none waits for a connection
)

var redisAddress = flag.String("redis", "", "the `address` of the Redis server")

func main() {
	flag.Parse()
	if *redisAddress == "" {
		log.Fatal("give -redis the address of a Redis server")
	}
	switch name := flag.Arg(0); name {
	case "goroutines":
		log.Fatal(serveGoroutines())
	case "one-hub":
		log.Fatal(hub.Run(serveOneHub))
	case "every-core":
		log.Fatal(serveEveryCore())
	default:
		log.Fatalf("no server is named %q; choose goroutines, one-hub or every-core", name)
	}
}

func dialRedis() *redis.Client {
	return redis.NewClient(&redis.Options{Addr: *redisAddress, PoolSize: poolSize})
}

func serveGoroutines() error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	log.Print("listening on ", listener.Addr())
	db := dialRedis()
	defer db.Close()
	receipts := &locked{cache: newRecent(cacheSize)}
	// server.HTTP has this timeout by default.
	s := &http.Server{Handler: &shop{db, receipts}, ReadHeaderTimeout: 10 * time.Second}
	return s.Serve(listener)
}

// serveOneHub needs no lock, since one handler runs at a time.
func serveOneHub() error {
	listener, err := netshim.Listen("tcp", address)
	if err != nil {
		return err
	}
	log.Print("listening on ", listener.Addr())
	db := dialRedis()
	defer db.Close()
	s := &server.HTTP{Handler: &shop{db, newRecent(cacheSize)}}
	return s.Serve(listener)
}

// serveEveryCore gives each hub a Redis client. An order may be sent again to
// any hub, so they share one cache, and lock it.
func serveEveryCore() error {
	port, err := cluster.Listen("tcp", address)
	if err != nil {
		return err
	}
	defer port.Close()
	receipts := &locked{cache: newRecent(cacheSize)}
	hubs := cluster.New(cluster.Config{}, func(int) struct{} { return struct{}{} })
	var bound atomic.Int64
	return hubs.Run(context.Background(), func(n *cluster.Node[struct{}]) error {
		listener, err := port.Listener()
		if err != nil {
			return err
		}
		if bound.Add(1) == int64(hubs.Size()) { // or the first hub could get every client
			log.Print("listening on ", port.Addr())
		}
		db := dialRedis()
		defer db.Close()
		s := &server.HTTP{Handler: &shop{db, receipts}}
		return s.Serve(listener)
	})
}

// Soak holds thousands of loopback connections to a server of its own, through
// kills, timeouts, resets and a lack of descriptors, and verifies every byte.
//
//	go -C bench run ./soak               # 10,000 connections, five minutes on each baton
//	go -C bench run ./soak -duration 20s -connections 1000 -baton coroutine -seed 7
//
// It fails on a wrong byte, a hang, an unexpected error, a kind of fault that
// never happened, or a leak. It needs Linux. See docs/contributing/soak.md.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"time"

	"github.com/greenhub/greenhub/bench/internal/child"
	"github.com/greenhub/greenhub/hub"
)

const (
	maxConnections = 20_000
	hangLimit      = 20 * time.Second
)

type options struct {
	duration    time.Duration
	connections int
	baton       string
	seed        uint64
	protocol    string
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("soak: ")
	child.Main(&Worker{wrap: func(s socket) socket { return s }, wrapHandler: func(h http.Handler) http.Handler { return h }})

	var o options
	flag.DurationVar(&o.duration, "duration", 5*time.Minute, "how long to soak each baton")
	flag.IntVar(&o.connections, "connections", 10_000, "how many connections to keep open")
	flag.StringVar(&o.baton, "baton", "both", "channel, coroutine or both")
	flag.StringVar(&o.protocol, "protocol", "all", "tcp, tls, http, https or all")
	flag.Uint64Var(&o.seed, "seed", 0, "decides every connection's script; 0 picks one at random")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q; the soak starts its own server, and takes only flags", flag.Arg(0))
	}
	if err := run(o, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(o options, out io.Writer) error {
	configs, err := o.configs()
	if err != nil {
		return err
	}
	if err := checkSystem(descriptorsFor(o.connections)); err != nil {
		return err
	}
	for _, c := range configs {
		fmt.Fprintf(out, "%v baton: %d connections for %v, seed %d\n", c.Baton, c.Connections, c.Duration, c.Seed)
		if err := soak(c, out); err != nil {
			return fmt.Errorf("FAILED with -baton %v -protocol %s -seed %d\n%w", c.Baton, o.protocol, c.Seed, err)
		}
		fmt.Fprintf(out, "%v baton: passed\n\n", c.Baton)
	}
	return nil
}

// descriptorsFor allows for connections that the server has yet to see closed
// while it accepts their successors, and for a process's own descriptors.
func descriptorsFor(connections int) int { return connections + connections/10 + 4*maxGreetings }

// configs returns a soak for each chosen baton.
func (o options) configs() ([]Config, error) {
	if o.duration <= 0 {
		return nil, errors.New("-duration must be positive, such as 30s or 5m")
	}
	if o.connections < 1 || o.connections > maxConnections {
		return nil, fmt.Errorf("-connections is %d; choose from 1 to %d", o.connections, maxConnections)
	}
	if o.seed == 0 {
		o.seed = 1 + rand.Uint64N(1e9)
	}
	var chosenProtocols []Protocol
	for p := range protocols {
		if o.protocol == p.String() || o.protocol == "all" {
			chosenProtocols = append(chosenProtocols, p)
		}
	}
	if chosenProtocols == nil {
		return nil, fmt.Errorf("-protocol is %q; choose tcp, tls, http, https or all", o.protocol)
	}
	var configs []Config
	for _, b := range []hub.Baton{hub.ChannelBaton, hub.CoroutineBaton} {
		if o.baton == b.String() || o.baton == "both" {
			configs = append(configs, Config{
				Duration:    o.duration,
				Connections: o.connections,
				Baton:       b,
				Protocols:   chosenProtocols,
				Seed:        o.seed,
				Overtime:    longestOvertime,
				HangLimit:   hangLimit,
			})
		}
	}
	if configs == nil {
		return nil, fmt.Errorf("-baton is %q; choose channel, coroutine or both", o.baton)
	}
	return configs, nil
}

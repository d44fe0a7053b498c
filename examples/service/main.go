// Service is a shop's price list, and the recommended way to write a service on greenhub:
// patched, with a hub on every core. README.md shows it at work.
//
//	go tool greenhub run .
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/cluster"
	"github.com/greenhub/greenhub/hub/hubdebug"
	_ "github.com/greenhub/greenhub/monkey/required"
)

// grace is how long the requests under way have, after SIGTERM.
const grace = 10 * time.Second

type config struct {
	listen, admin  string
	file, postgres string
	rivals         []*url.URL
	timeout        time.Duration
}

func main() {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	if err := run(parseFlags()); err != nil {
		slog.Error("failed", "error", err)
		os.Exit(1)
	}
	slog.Info("stopped")
}

func parseFlags() (c config) {
	flag.StringVar(&c.listen, "listen", "localhost:8080", "the `address` of the API")
	flag.StringVar(&c.admin, "admin", "localhost:6060", "the `address` of /metrics and /debug/hubs; keep it private")
	flag.StringVar(&c.file, "file", "prices.db", "the `path` of the embedded database")
	flag.StringVar(&c.postgres, "postgres", "", "the `URL` of a PostgreSQL database to use instead")
	flag.DurationVar(&c.timeout, "timeout", 2*time.Second, "the time limit of a request; rivals get half of it")
	flag.Func("rival", "the `URL` of another shop to compare with; may be repeated", func(text string) error {
		rival, err := url.Parse(text)
		if err != nil || rival.Host == "" {
			return errors.New("want a URL such as http://localhost:8081")
		}
		c.rivals = append(c.rivals, rival)
		return nil
	})
	flag.Parse()
	return c
}

// run is on a plain goroutine, and makes what the hubs share.
func run(c config) error {
	if c.timeout <= 0 {
		return fmt.Errorf("-timeout is %v; give a positive time, such as 2s", c.timeout)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once

	db, err := openDatabase(ctx, c)
	if err != nil {
		return err
	}
	defer db.Close()

	metrics := newMetrics()
	admin, err := serveAdmin(c.admin, metrics)
	if err != nil {
		return err
	}
	defer admin.Close()

	port, err := cluster.Listen("tcp", c.listen)
	if err != nil {
		return err
	}
	defer port.Close()

	hubs := cluster.New(cluster.Config{Grace: grace}, func(int) *shop { return newShop(c, metrics) })
	slog.Info("listening", "api", port.Addr().String(), "admin", admin.Addr().String(), "hubs", hubs.Size())
	return hubs.Run(ctx, func(n *node) error {
		metrics.addHub(n.Index())
		return db.withStore(func(s store) error { return n.Serve(port, n.State.open(hubs, s)) })
	})
}

// serveAdmin serves outside the hubs, and so answers even when one is stalled.
func serveAdmin(address string, metrics *metrics) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics.handler())
	mux.Handle("GET /debug/hubs", hubdebug.Handler())
	admin := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() {
		if err := admin.Serve(listener); !errors.Is(err, net.ErrClosed) {
			slog.Error("the admin server failed", "error", err)
		}
	}()
	return listener, nil
}

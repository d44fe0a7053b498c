// Service is a whole HTTP service on one hub: a poll, whose votes another service checks
// and whose totals are pushed to WebSocket clients. It needs no patched build.
//
//	go run . -checker http://localhost:9000/check
//	curl -d '{"voter":"ada","choice":"tea"}' localhost:8080/votes
//	curl localhost:8080/votes
//
// The checker gets ?voter=ada, and answers 200 to let her vote. The totals are at ws://localhost:8080/live.
package main

import (
	"flag"
	"log/slog"
	"net/http"
	"os"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/osshim"
)

const grace = 10 * time.Second

func main() {
	address := flag.String("listen", "localhost:8080", "the `address` to serve")
	checker := flag.String("checker", "", "the `URL` that approves voters; without one, all may vote")
	limit := flag.Duration("limit", 2*time.Second, "the time limit for a vote")
	flag.Parse()
	if err := hub.Run(func() error { return serve(*address, newPoll(*checker), *limit) }); err != nil {
		slog.Error("failed", "error", err)
		os.Exit(1)
	}
}

// serve runs until SIGTERM or an interrupt, and then lets the requests under way finish.
func serve(address string, p *poll, limit time.Duration) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /votes", p.show)
	mux.Handle("POST /votes", server.Timeout(limit, http.HandlerFunc(p.vote)))
	mux.Handle("GET /live", &p.watchers)
	srv := &server.HTTP{Handler: logged(mux), Limit: 1000}

	signals := osshim.Notify(syscall.SIGTERM, os.Interrupt)
	defer signals.Stop()
	listener, err := netshim.Listen("tcp", address)
	if err != nil {
		return err
	}
	slog.Info("listening", "address", listener.Addr())
	return greenlet.Scope(func(g *greenlet.Group) error {
		g.Spawn(func() error { return srv.Serve(listener) })
		signal, err := signals.Wait()
		if err != nil {
			return err
		}
		slog.Info("stopping", "signal", signal)
		p.watchers.close() // or their handlers would use up the grace
		return srv.Shutdown(grace)
	})
}

func logged(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func(start time.Time) {
			slog.Info("request", "method", r.Method, "path", r.URL.Path, "took", time.Since(start))
		}(time.Now())
		next.ServeHTTP(w, r)
	})
}

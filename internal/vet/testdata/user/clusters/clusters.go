// Package clusters shares clients between hubs.
package clusters

import (
	"context"
	"database/sql"
	"net/http"

	"example.com/dependency/client"
	"example.com/user/jobs"
	"github.com/greenhub/greenhub/cluster"
	_ "github.com/greenhub/greenhub/monkey/all"
	"github.com/greenhub/greenhub/netshim/server"
)

var global = open() // want `this sql.DB belongs to one hub, but every hub of the cluster uses it, as at clusters.go:\d+`

var late *sql.DB

func open() *sql.DB {
	db, _ := sql.Open("", "")
	return db
}

func ping(http.ResponseWriter, *http.Request) { global.Ping() }

type shard struct{ db *sql.DB }

func (s *shard) handle(http.ResponseWriter, *http.Request) { s.db.Ping() }

func newShard(int) *shard {
	return &shard{db: open()} // want `make one on each hub`
}

func shared(ctx context.Context) {
	captured, _ := sql.Open("", "")      // want `sql.DB`
	inGoroutine := open()                // want `sql.DB`
	store, _ := jobs.Open()              // want `jobs.Store`
	service := client.NewService(open()) // want `wrapper of a sql.DB`
	mux := http.NewServeMux()
	mux.HandleFunc("/", ping)
	cluster.New(cluster.Config{}, newShard).Run(ctx, func(n *cluster.Node[*shard]) error {
		captured.Ping()
		captured.Ping()
		go inGoroutine.Ping()
		store.Load(ctx)
		service.Call(ctx)
		jobs.Count() // want `the global sql.DB jobs.db belongs to one hub`
		late = open()
		late.Ping() // want `the global sql.DB clusters.late`
		_ = server.HTTP{Handler: http.HandlerFunc(n.State.handle)}
		return n.Serve(nil, &server.HTTP{Handler: mux})
	})
}

func asState(ctx context.Context) {
	c := cluster.New(cluster.Config{}, func(int) *sql.DB { return open() }) // want `sql.DB`
	c.Run(ctx, func(n *cluster.Node[*sql.DB]) error { return n.State.Ping() })
}

type app struct{ db *sql.DB }

func (a *app) migrate() error { return a.db.Ping() }

func version(*sql.DB) int { return 1 }

func separate(ctx context.Context) {
	setUp, watched, web := open(), open(), &http.Client{}
	(&app{setUp}).migrate()
	schema := version(setUp)
	deliberate := open() //greenhub:ignore it is rarely used
	c := cluster.New(cluster.Config{}, func(int) *app { return new(app) })
	c.Run(ctx, func(n *cluster.Node[*app]) error {
		n.State.db = open()
		defer n.State.db.Close()
		_, _ = schema, watched.Stats()
		web.Get("")
		deliberate.Ping()
		c.Stop()
		return n.State.migrate()
	})
}

// Package contexts gives libraries contexts that do not end with the greenlet.
package contexts

import (
	"context"
	"database/sql"
	"log/slog"
	"net"
	"net/http"
	"os/exec"
	"sync"

	"example.com/dependency/client"
	"example.com/user/jobs"
	"github.com/greenhub/greenhub/greenlet"
	_ "github.com/greenhub/greenhub/monkey/required"
	"github.com/greenhub/greenhub/netshim"
)

var (
	background = context.Background()
	db         *sql.DB
	c          *client.Client
	store      *jobs.Store
	service    client.Service
)

type worker struct {
	ctx    context.Context
	cancel context.CancelFunc
	stream *client.Stream
}

func spawnAll(w *worker, r *http.Request) {
	captured := context.TODO()
	lasting, stop := context.WithCancel(context.Background())
	defer stop()
	greenlet.Spawn(func() error {
		db.PingContext(captured) // want `captured, a background context on which sql.DB.PingContext waits`
		db.PingContext(lasting)
		wrong()
		timeouts(lasting, r)
		harmless(nil)
		cleansUp()
		w.outlives()
		begin()
		return nil
	})
}

func load(ctx context.Context) error { return db.PingContext(ctx) }

func wrong() {
	db.PingContext(context.Background())               // want `no kill or timeout ends context.Background\(\), on which sql.DB.PingContext waits; use greenlet.Context\(\)`
	db.QueryRowContext(context.TODO(), "").Scan()      // want `context.TODO`
	c.Get(background)                                  // want `client.Client.Get`
	service.Call(context.Background())                 // want `Service.Call`
	load(context.Background())                         // want `sql.DB.PingContext`
	store.Load(context.Background())                   // want `sql.DB.PingContext`
	exec.CommandContext(context.TODO(), "sleep").Run() // want `the command`

	ctx := context.Background() // want `client.Client.Acquire`
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, 1, 1), 1)
	defer cancel()
	client.Retry(func() error { return c.Acquire(ctx) })

	shared := context.Background() // want `leave the clean-up its own context`
	stream, _ := c.Watch(shared)
	defer stream.Close()
	defer load(shared)

	_, second := client.Trace(context.Background()) // want `PingContext`
	load(second)

	tx, _ := db.BeginTx(context.Background(), nil) // want `BeginTx`
	greenlet.Shield(func() error { return tx.Commit() })

	var pipeline client.Pipeline
	pipeline.Get(background)
	pipeline.Exec(background) // want `Pipeline.Exec`

	var wg sync.WaitGroup
	joined, end := context.WithTimeout(context.TODO(), 1) // want `context.TODO`
	defer end()
	wg.Go(func() { load(joined) })
	wg.Wait()

	select {
	case <-background.Done(): // want `a receive from Done`
	case <-stream.Events:
	}
}

func timeouts(ctx context.Context, r *http.Request) {
	greenlet.Timeout(1, func() error { return load(ctx) })         // want `waits on ctx, which comes from outside this timeout`
	greenlet.Timeout(1, func() error { return load(r.Context()) }) // want `waits on r.Context\(\)`
	greenlet.Timeout(1, func() error { return load(greenlet.Context()) })
	greenlet.WithContext(ctx, func() error { return load(ctx) })
	greenlet.Timeout(1, func() error {
		limited := greenlet.Context()
		return greenlet.Scope(func(group *greenlet.Group) error {
			group.Spawn(func() error { return load(ctx) }) // want `outside this timeout`
			group.Spawn(func() error { return load(limited) })
			greenlet.Spawn(func() error { return load(ctx) })
			return nil
		})
	})
	greenlet.Timeout(1, func() error {
		slog.InfoContext(ctx, "")
		select {
		case <-ctx.Done():
		case <-greenlet.Context().Done():
		}
		return greenlet.WithContext(ctx, greenlet.Yield)
	})
	greenlet.Timeout(1, func() error {
		both, cancel := context.WithCancel(ctx)
		defer context.AfterFunc(greenlet.Context(), cancel)()
		return load(both)
	})
}

func harmless(ctx context.Context) {
	if ctx == nil {
		ctx = context.Background()
	}
	load(ctx)
	load(context.WithoutCancel(context.Background()))
	slog.InfoContext(context.Background(), "")
	store.Ignore(context.Background())
	netshim.DialContext(context.Background(), "tcp", "")
	new(net.Dialer).DialContext(context.Background(), "tcp", "")
	request, _ := http.NewRequestWithContext(context.Background(), "GET", "", nil)
	http.DefaultClient.Do(request)
}

func cleansUp() {
	defer load(context.Background())
	defer func() {
		ctx, cancel := context.WithTimeout(context.Background(), 1)
		defer cancel()
		load(ctx)
		greenlet.Timeout(1, func() error { return load(background) })
	}()
	greenlet.Shield(func() error { return load(context.Background()) })
	c.Shutdown(context.Background())
	<-greenlet.Context().Done()
	load(context.Background())
}

func (w *worker) outlives() {
	client.New(context.Background())
	c.Bind(context.Background())
	c.Poll(context.Background())
	store.Keep(context.Background())
	w.stream, _ = c.Watch(context.Background())
	_ = http.Server{BaseContext: func(net.Listener) context.Context { return context.Background() }}
	go load(context.Background())
	exec.CommandContext(context.Background(), "daemon").Start()

	stored := context.Background()
	load(stored)
	w.ctx = stored

	handed := context.Background()
	load(handed)
	go func() { load(handed) }()

	ctx, cancel := context.WithCancel(context.Background())
	w.cancel = cancel
	load(ctx)
}

func begin() (*sql.Tx, error) { return db.BeginTx(context.Background(), nil) }

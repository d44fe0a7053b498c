//go:build patched

package clients

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
)

func TestRedisUnderRandomTimeouts(t *testing.T) {
	inHub(t, func(url string) error {
		options, err := redis.ParseURL(url)
		if err != nil {
			return err
		}
		return timeOutLoops(t, redisTarget{redis.NewClient(options), url})
	})
}

type redisTarget struct {
	client *redis.Client
	url    string
}

func (r redisTarget) command(ctx context.Context, name string, sending func()) error {
	sending()
	return r.client.HIncrBy(ctx, "commands", name, 1).Err()
}

func (r redisTarget) finish() (map[string]int, error) {
	options, err := redis.ParseURL(r.url)
	if err := errors.Join(err, r.client.Close()); err != nil {
		return nil, err
	}
	judge, ctx := redis.NewClient(options), greenlet.Context()
	defer judge.Close()
	clients := func() (int, error) {
		return strconv.Atoi(judge.InfoMap(ctx, "clients").Item("Clients", "connected_clients"))
	}
	if err := awaitCount(clients, 1); err != nil {
		return nil, err
	}
	fields, err := judge.HGetAll(ctx, "commands").Result()
	counts := map[string]int{}
	for name, count := range fields {
		counts[name], err = strconv.Atoi(count)
		if err != nil {
			break
		}
	}
	return counts, err
}

// commandTable is where PostgreSQL keeps a row for each command.
type commandTable struct{ url string }

const insertCommand = "insert into commands values ($1)"

func withCommandTable(t *testing.T, connect func(commandTable) (target, error)) {
	t.Helper()
	inHub(t, func(url string) error {
		ctx := greenlet.Context()
		conn, err := pgx.Connect(ctx, url)
		if err != nil {
			return err
		}
		_, err = conn.Exec(ctx, "drop table if exists commands; create table commands (name text)")
		if err := errors.Join(err, conn.Close(ctx)); err != nil {
			return err
		}
		client, err := connect(commandTable{url})
		if err != nil {
			return err
		}
		return timeOutLoops(t, client)
	})
}

// counts waits until every other session has ended.
func (table commandTable) counts() (map[string]int, error) {
	ctx := greenlet.Context()
	judge, err := pgx.Connect(ctx, table.url)
	if err != nil {
		return nil, err
	}
	defer judge.Close(ctx)
	sessions := func() (n int, err error) {
		err = judge.QueryRow(ctx, "select count(*) from pg_stat_activity where backend_type = 'client backend'").Scan(&n)
		return n, err
	}
	if err := awaitCount(sessions, 1); err != nil {
		return nil, err
	}
	rows, _ := judge.Query(ctx, "select name from commands") // ForEachRow returns the error
	counts, name := map[string]int{}, ""
	_, err = pgx.ForEachRow(rows, []any{&name}, func() error { counts[name]++; return nil })
	return counts, err
}

func TestPostgresPoolUnderRandomTimeouts(t *testing.T) {
	withCommandTable(t, func(table commandTable) (target, error) {
		pool, err := pgxpool.New(context.Background(), table.url+"&pool_max_conns="+strconv.Itoa(2*atOnce))
		return poolTarget{pool, table}, err
	})
}

type poolTarget struct {
	pool  *pgxpool.Pool
	table commandTable
}

func (p poolTarget) command(ctx context.Context, name string, sending func()) error {
	sending()
	_, err := p.pool.Exec(ctx, insertCommand, name)
	return err
}

func (p poolTarget) finish() (map[string]int, error) {
	p.pool.Close()
	return p.table.counts()
}

func TestPostgresTransactionsUnderRandomTimeouts(t *testing.T) {
	withCommandTable(t, func(table commandTable) (target, error) {
		db, err := sql.Open("pgx", table.url)
		if err == nil {
			db.SetMaxIdleConns(atOnce)
		}
		return transactionTarget{db, table}, err
	})
}

type transactionTarget struct {
	db    *sql.DB
	table commandTable
}

func (d transactionTarget) command(ctx context.Context, name string, sending func()) error {
	tx, err := d.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails after a commit
	if _, err := tx.Exec(insertCommand, name); err != nil {
		return err
	}
	sending()
	return tx.Commit()
}

func (d transactionTarget) finish() (map[string]int, error) {
	if err := d.db.Close(); err != nil {
		return nil, err
	}
	return d.table.counts()
}

func TestHTTPUnderRandomTimeouts(t *testing.T) {
	web := &webTarget{counts: map[string]int{}}
	web.server = httptest.NewServer(web) // on plain goroutines
	if err := hub.Run(func() error { return timeOutLoops(t, web) }); err != nil {
		t.Fatal(err)
	}
}

type webTarget struct {
	server *httptest.Server
	mu     sync.Mutex
	counts map[string]int
}

func (w *webTarget) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	if name, err := io.ReadAll(r.Body); err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.counts[string(name)]++
	}
}

func (w *webTarget) command(ctx context.Context, name string, sending func()) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.server.URL, strings.NewReader(name))
	if err != nil {
		return err
	}
	sending()
	response, err := w.server.Client().Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func (w *webTarget) finish() (map[string]int, error) {
	w.server.Close()
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.counts, nil
}

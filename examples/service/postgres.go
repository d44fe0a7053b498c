package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/greenhub/greenhub/greenlet"
)

const (
	// The lock is for processes that start together.
	createTable = `select pg_advisory_xact_lock(1);
		create table if not exists prices (item text primary key, cents bigint not null, version bigint not null)`
	selectPrice = `select cents, version from prices where item = $1`
	upsertPrice = `insert into prices values ($1, $2, 1)
		on conflict (item) do update set cents = $2, version = prices.version + 1 returning version`

	connsPerHub   = 4 // pgx's default is one for each core, which every hub would multiply
	commitTimeout = 5 * time.Second
)

// postgres holds no connections. A pool has goroutines of its own, so each hub makes one.
type postgres struct{ config *pgxpool.Config }

func openPostgres(ctx context.Context, url string) (database, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = connsPerHub
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, createTable)
	return postgres{config}, err
}

func (postgres) Close() error { return nil }

func (db postgres) withStore(fn func(store) error) error {
	pool, err := pgxpool.NewWithConfig(greenlet.Context(), db.config.Copy())
	if err != nil {
		return err
	}
	defer pool.Close()
	return fn(postgresStore{pool})
}

type postgresStore struct{ pool *pgxpool.Pool }

func (s postgresStore) load(item string) (price, error) {
	p := price{Item: item}
	err := s.pool.QueryRow(greenlet.Context(), selectPrice, item).Scan(&p.Cents, &p.Version)
	if errors.Is(err, pgx.ErrNoRows) {
		return price{}, errNoPrice
	}
	return p, err
}

// save uses a transaction because the server may finish a statement that its client has
// given up on. That would change the price after the caches were told to forget it.
func (s postgresStore) save(item string, cents int64) (price, error) {
	ctx := greenlet.Context()
	tx, err := s.pool.Begin(ctx)
	if err != nil {
		return price{}, err
	}
	defer func() { _ = tx.Rollback(context.WithoutCancel(ctx)) }() // after a commit it does nothing

	p := price{Item: item, Cents: cents}
	if err := tx.QueryRow(ctx, upsertPrice, item, cents).Scan(&p.Version); err != nil {
		return price{}, err
	}
	// For the same reason, a commit is waited for even if the request runs out of time.
	return p, greenlet.ShieldFor(commitTimeout, func() error { return tx.Commit(greenlet.Context()) })
}

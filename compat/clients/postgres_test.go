//go:build patched

package clients

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/greenhub/greenhub/greenlet"
)

type database struct{ *sql.DB }

func withPostgres(t *testing.T, body func(database) error) {
	t.Helper()
	inHub(t, func(url string) error {
		db, err := sql.Open("pgx", url)
		if err != nil {
			return err
		}
		db.SetMaxOpenConns(poolSize)
		db.SetMaxIdleConns(poolSize)
		return errors.Join(body(database{db}), db.Close())
	})
}

func (db database) exec(ctx context.Context, query string) error {
	_, err := db.ExecContext(ctx, query)
	return err
}

func (db database) waiters() (n int, err error) {
	const query = "select count(*) from pg_stat_activity where wait_event in ('PgSleep', 'advisory')"
	err = db.QueryRowContext(greenlet.Context(), query).Scan(&n)
	return n, err
}

func (db database) sleep(ctx context.Context) error { return db.exec(ctx, "select pg_sleep(3600)") }

// connect fills the pool, so that a timeout finds queries and not handshakes.
func (db database) connect() error {
	for range poolSize {
		conn, err := db.Conn(greenlet.Context())
		if err != nil {
			return err
		}
		defer conn.Close()
	}
	return nil
}

func TestPostgresCrowdSharesUnlockedState(t *testing.T) {
	withPostgres(t, func(db database) error {
		if err := db.exec(greenlet.Context(), "create sequence counter"); err != nil {
			return err
		}
		err := crowd(func(ctx context.Context) (n int64, err error) {
			err = db.QueryRowContext(ctx, "select nextval('counter')").Scan(&n)
			return n, err
		})
		if err != nil {
			return err
		}
		if stats := db.Stats(); stats.Idle != poolSize || stats.WaitCount == 0 {
			return fmt.Errorf("want a full, idle pool that was waited for: %+v", stats)
		}
		return nil
	})
}

func TestPostgresHubRunsDuringCall(t *testing.T) {
	withPostgres(t, func(db database) error {
		const lock = "select pg_advisory_xact_lock(1)"
		holder, err := db.BeginTx(greenlet.Context(), nil)
		if err != nil {
			return err
		}
		if _, err := holder.Exec(lock); err != nil {
			return err
		}
		return whileBlocked(func() error { return db.exec(greenlet.Context(), lock) }, holder.Commit, db.waiters)
	})
}

func TestPostgresTimeoutFreesPoolAndServer(t *testing.T) {
	withPostgres(t, func(db database) error {
		if err := db.connect(); err != nil {
			return err
		}
		if err := cancelCrowd(db.sleep); err != nil {
			return err
		}
		return awaitCount(db.waiters, 0)
	})
}

func TestPostgresTimeoutNeedsNoContext(t *testing.T) {
	withPostgres(t, func(db database) error {
		if err := db.connect(); err != nil {
			return err
		}
		if err := timesOut(func() error { return db.sleep(context.Background()) }); err != nil {
			return err
		}
		return awaitCount(db.waiters, 0)
	})
}

package contexts

import (
	"context"
	"log/slog"

	"example.com/dependency/client"
	"github.com/greenhub/greenhub/greenlet"
)

func spawnDeferring(s *session) {
	greenlet.Spawn(func() error {
		ctx := greenlet.Context()
		defer c.Get(ctx) // want `ctx is done after a kill or timeout, so the deferred client.Client.Get then fails; use context.WithoutCancel\(ctx\)`
		defer func() {
			db.PingContext(greenlet.Context()) // want `the deferred sql.DB.PingContext`
		}()
		defer s.release(ctx) // want `the deferred client.Client.Get`

		defer c.Get(context.WithoutCancel(ctx))
		defer slog.InfoContext(ctx, "done")
		defer s.Rollback(ctx)
		defer greenlet.Shield(func() error { return db.PingContext(greenlet.Context()) })
		defer greenlet.ShieldFor(1, func() error { return db.PingContext(greenlet.Context()) })
		return nil
	})
}

type session struct{ client *client.Client }

func (s *session) release(ctx context.Context)  { s.client.Get(ctx) }
func (s *session) Rollback(ctx context.Context) { s.client.Get(ctx) }

//go:build patched

package clients

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/greenhub/greenhub/greenlet"
)

type redisClient struct{ *redis.Client }

func withRedis(t *testing.T, body func(redisClient) error) {
	t.Helper()
	inHub(t, func(url string) error {
		options, err := redis.ParseURL(url)
		if err != nil {
			return err
		}
		options.PoolSize = poolSize
		options.ReadTimeout = time.Minute // a busy machine must not cause a retry
		client := redis.NewClient(options)
		return errors.Join(body(redisClient{client}), client.Close())
	})
}

func (c redisClient) waiters() (int, error) {
	info := c.InfoMap(greenlet.Context(), "clients")
	if err := info.Err(); err != nil {
		return 0, err
	}
	return strconv.Atoi(info.Item("Clients", "blocked_clients"))
}

// pop waits for as long as the list is empty.
func (c redisClient) pop(ctx context.Context) error { return c.BLPop(ctx, 0, "list").Err() }

func TestRedisCrowdSharesUnlockedState(t *testing.T) {
	withRedis(t, func(c redisClient) error {
		if err := crowd(func(ctx context.Context) (int64, error) { return c.Incr(ctx, "counter").Result() }); err != nil {
			return err
		}
		if open := c.PoolStats().TotalConns; open != poolSize {
			return fmt.Errorf("%d connections, want %d", open, poolSize)
		}
		return nil
	})
}

func TestRedisHubRunsDuringCall(t *testing.T) {
	withRedis(t, func(c redisClient) error {
		return whileBlocked(
			func() error { return c.pop(greenlet.Context()) },
			func() error { return c.LPush(greenlet.Context(), "list", "item").Err() },
			c.waiters)
	})
}

func TestRedisTimeoutFreesPoolAndServer(t *testing.T) {
	withRedis(t, func(c redisClient) error {
		if err := cancelCrowd(c.pop); err != nil {
			return err
		}
		return awaitCount(c.waiters, 0)
	})
}

func TestRedisTimeoutNeedsNoContext(t *testing.T) {
	withRedis(t, func(c redisClient) error {
		if err := awaitCount(c.waiters, 0); err != nil { // connects, so the timeout finds a read
			return err
		}
		if err := timesOut(func() error { return c.pop(context.Background()) }); err != nil {
			return err
		}
		return awaitCount(c.waiters, 0)
	})
}

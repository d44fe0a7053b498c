package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/redis/go-redis/v9"
)

const group = "workers"

var (
	//go:embed queue.lua
	queueSource string
	queueScript = redis.NewScript(queueSource)
)

// A queue is the keys in Redis that share one prefix. queue.lua describes them.
type queue struct {
	client *redis.Client
	name   string
}

// openQueue fails unless Redis answers.
func openQueue(ctx context.Context, address, name string) (*queue, error) {
	options, err := redis.ParseURL(address)
	if err != nil {
		if parse, ok := errors.AsType[*url.Error](err); ok {
			err = parse.Err // without the URL, which may hold a password
		}
		return nil, usageError{fmt.Errorf("-redis wants a URL such as %s: %w", defaultRedis, err)}
	}
	// Repeating a command whose reply was lost would add or claim jobs twice.
	options.MaxRetries = -1
	options.DialerRetries = 1
	client := redis.NewClient(options)
	if err := client.Ping(ctx).Err(); err != nil {
		client.Close()
		return nil, fmt.Errorf("cannot use Redis at %s (start redis-server, or set -redis): %w", options.Addr, err)
	}
	return &queue{client, name}, nil
}

func (q *queue) key(part string) string { return q.name + ":" + part }

// call runs a function of queue.lua.
func (q *queue) call(ctx context.Context, function, worker string, args ...any) *redis.Cmd {
	keys := []string{q.key("jobs"), q.key("retries"), q.key("done"), q.key("dead"), q.key("workers")}
	return queueScript.Run(ctx, q.client, keys, append([]any{function, group, worker}, args...)...)
}

// add appends a job for each of args, all or none.
func (q *queue) add(ctx context.Context, task string, args []string) error {
	_, err := q.client.TxPipelined(ctx, func(tx redis.Pipeliner) error {
		for _, arg := range args {
			tx.XAdd(ctx, &redis.XAddArgs{Stream: q.key("jobs"), Values: []string{"task", task, "arg", arg}})
		}
		return nil
	})
	return err
}

// claim gives worker up to limit new jobs, waiting that long for the first.
func (q *queue) claim(ctx context.Context, worker string, limit int, wait time.Duration) ([]job, error) {
	streams, err := q.client.XReadGroup(ctx, &redis.XReadGroupArgs{
		Group: group, Consumer: worker, Streams: []string{q.key("jobs"), ">"}, Count: int64(limit), Block: wait,
	}).Result()
	if redis.HasErrorPrefix(err, "NOGROUP") { // a new queue, or Redis came back empty
		err = q.call(ctx, "create_group", worker).Err()
	}
	if errors.Is(err, redis.Nil) || redis.HasErrorPrefix(err, "BUSYGROUP") {
		return nil, nil
	}
	if len(streams) == 0 {
		return nil, err
	}
	return decodeJobs(streams[0].Messages), nil
}

// reclaim gives worker up to limit jobs that nobody has renewed for a lease.
func (q *queue) reclaim(ctx context.Context, worker string, limit int, lease time.Duration) ([]job, error) {
	stale, err := q.client.XPendingExt(ctx, &redis.XPendingExtArgs{
		Stream: q.key("jobs"), Group: group, Idle: lease, Start: "-", End: "+", Count: int64(limit),
	}).Result()
	if redis.HasErrorPrefix(err, "NOGROUP") {
		return nil, nil // claim makes it
	}
	if len(stale) == 0 {
		return nil, err
	}
	// MinIdle makes Redis look again, so a renewal or a quicker rival wins.
	args := redis.XClaimArgs{Stream: q.key("jobs"), Group: group, Consumer: worker, MinIdle: lease}
	for _, entry := range stale {
		args.Messages = append(args.Messages, entry.ID)
	}
	entries, err := q.client.XClaim(ctx, &args).Result()
	return decodeJobs(entries), err
}

// beat renews worker's hold on entries and returns those it no longer holds.
// It also queues the retries that are due. A lease of zero signs worker off.
func (q *queue) beat(ctx context.Context, worker string, lease time.Duration, entries []string) (lost []string, err error) {
	args := []any{lease.Milliseconds()}
	for _, entry := range entries {
		args = append(args, entry)
	}
	return q.call(ctx, "beat", worker, args...).StringSlice()
}

// A verdict says where a job goes when an attempt at it is over.
type verdict struct {
	to    string        // "done", "dead" or "retry"
	note  string        // the result, or the error
	delay time.Duration // before a retry
}

// settle files j and acknowledges its entry in one step, unless worker no
// longer holds it. It is safe to repeat.
func (q *queue) settle(ctx context.Context, worker string, j job, v verdict) (held bool, err error) {
	args := append([]any{j.entry, v.to, v.delay.Milliseconds(), "note", v.note}, j.fields()...)
	return q.call(ctx, "settle", worker, args...).Bool()
}

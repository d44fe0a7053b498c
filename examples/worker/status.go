package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/redis/go-redis/v9"
)

// status is a queue at one moment.
type status struct {
	waiting, running, retrying, done, dead int64

	workers            []workerStatus
	lastDone, lastDead []redis.XMessage
}

type workerStatus struct {
	name   string
	holds  int64
	silent bool // its lease has run out
}

func (q *queue) status(ctx context.Context) (status, error) {
	const latest = 5
	tx := q.client.TxPipeline()
	var (
		now      = tx.Time(ctx)
		jobs     = tx.XLen(ctx, q.key("jobs"))
		pending  = tx.XPending(ctx, q.key("jobs"), group)
		retries  = tx.ZCard(ctx, q.key("retries"))
		done     = tx.XInfoStream(ctx, q.key("done"))
		dead     = tx.XLen(ctx, q.key("dead"))
		workers  = tx.ZRangeWithScores(ctx, q.key("workers"), 0, -1)
		lastDone = tx.XRevRangeN(ctx, q.key("done"), "+", "-", latest)
		lastDead = tx.XRevRangeN(ctx, q.key("dead"), "+", "-", latest)
	)
	commands, _ := tx.Exec(ctx) // each has its own error
	for _, command := range commands {
		// A new queue lacks its group and its streams.
		err := command.Err()
		newQueue := redis.HasErrorPrefix(err, "NOGROUP") || redis.HasErrorPrefix(err, "no such key")
		if err != nil && !newQueue {
			return status{}, fmt.Errorf("reading queue %q: %w", q.name, err)
		}
	}

	s := status{retrying: retries.Val(), dead: dead.Val(), lastDone: lastDone.Val(), lastDead: lastDead.Val()}
	if done.Err() == nil {
		s.done = done.Val().EntriesAdded // the stream itself is trimmed
	}
	var holds map[string]int64
	if pending.Err() == nil {
		s.running = pending.Val().Count
		holds = pending.Val().Consumers
	}
	s.waiting = jobs.Val() - s.running
	for _, w := range workers.Val() {
		name := fmt.Sprint(w.Member)
		leaseOver := int64(w.Score) < now.Val().UnixMilli()
		s.workers = append(s.workers, workerStatus{name: name, holds: holds[name], silent: leaseOver})
	}
	return s, nil
}

func (s status) print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "waiting %d, running %d, retrying %d, done %d, dead %d\n", s.waiting, s.running, s.retrying, s.done, s.dead)
	if len(s.workers) > 0 {
		fmt.Fprintln(table, "\nWORKER\tHOLDS\tSTATE")
	}
	for _, w := range s.workers {
		state := "alive"
		if w.silent {
			state = "silent"
		}
		fmt.Fprintf(table, "%s\t%d\t%s\n", w.name, w.holds, state)
	}
	printEntries(table, "LAST DONE", "RESULT", s.lastDone)
	printEntries(table, "LAST DEAD", "ERROR", s.lastDead)
	return table.Flush()
}

func printEntries(table io.Writer, title, note string, entries []redis.XMessage) {
	if len(entries) > 0 {
		fmt.Fprintf(table, "\n%s\tTASK\tATTEMPT\t%s\n", title, note)
	}
	for _, entry := range entries {
		j := decodeJob(entry)
		summary, _, _ := strings.Cut(fmt.Sprint(entry.Values["note"]), "\n") // a panic's has a stack
		fmt.Fprintf(table, "%s\t%s %s\t%d\t%s\n", j.id, j.task, j.arg, j.attempt, summary)
	}
}

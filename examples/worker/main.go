// Worker is a Celery-style job pool on Redis Streams. Each job is a greenlet,
// and go-redis and net/http cooperate, unmodified, in a patched build.
//
//	go tool greenhub run . enqueue -n 1000 sleep 1s
//	go tool greenhub run . work
//	go tool greenhub run . status
//
// README.md gives the guarantees and the limits.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	_ "github.com/greenhub/greenhub/monkey/required"
)

const (
	defaultRedis = "redis://127.0.0.1:6379"
	usage        = `usage:
  worker enqueue [flags] TASK ARG...   add a job for each ARG
  worker work [flags]                  run jobs until SIGTERM or Ctrl-C
  worker status [flags]                show the queue`
)

// usageError is a mistake on the command line.
type usageError struct{ error }

func main() {
	logging.Disable() // go-redis would log each failed dial, as well as return it
	err := run(os.Args[1:])
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return
	}
	fmt.Fprintln(os.Stderr, "worker:", err)
	if _, ok := errors.AsType[usageError](err); ok {
		os.Exit(2)
	}
	os.Exit(1)
}

func run(args []string) error {
	if len(args) == 0 {
		return usageError{errors.New("no command\n" + usage)}
	}
	c := newCommand(args[0])
	switch args[0] {
	case "enqueue":
		return c.enqueue(args[1:])
	case "work":
		return c.work(args[1:])
	case "status":
		return c.status(args[1:])
	case "help", "-h", "-help", "--help":
		fmt.Printf("%s\nAdd -h to a command for its flags. The tasks are %s.\n", usage, taskNames())
		return nil
	}
	return usageError{fmt.Errorf("unknown command %q\n%s", args[0], usage)}
}

// command is the flags of a subcommand, with those that all of them have.
type command struct {
	*flag.FlagSet
	redis, queue string
}

func newCommand(name string) *command {
	c := &command{FlagSet: flag.NewFlagSet(name, flag.ContinueOnError)}
	c.SetOutput(io.Discard) // main prints errors
	c.StringVar(&c.redis, "redis", "", "the server's `URL` (default $WORKER_REDIS, or "+defaultRedis+")")
	c.StringVar(&c.queue, "queue", "default", "the queue's `NAME`, which prefixes its keys")
	return c
}

func (c *command) parse(args []string, operands bool) error {
	switch err := c.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		fmt.Printf("%s\nflags of %s:\n", usage, c.Name())
		c.SetOutput(os.Stdout)
		c.PrintDefaults()
		return err
	case err != nil:
		return usageError{fmt.Errorf("%w; see worker %s -h", err, c.Name())}
	case !operands && c.NArg() > 0:
		return usageError{fmt.Errorf("unexpected argument %q", c.Arg(0))}
	}
	return nil
}

func (c *command) withQueue(use func(context.Context, *queue) error) error {
	ctx := greenlet.Context()
	q, err := openQueue(ctx, cmp.Or(c.redis, os.Getenv("WORKER_REDIS"), defaultRedis), c.queue)
	if err != nil {
		return err
	}
	defer q.client.Close()
	return use(ctx, q)
}

func (c *command) enqueue(args []string) error {
	copies := c.Int("n", 1, "add `N` copies of each job")
	if err := c.parse(args, true); err != nil {
		return err
	}
	if c.NArg() < 2 {
		return usageError{fmt.Errorf("enqueue needs a task and an argument; the tasks are %s", taskNames())}
	}
	if *copies < 1 || *copies > 1_000_000 {
		return usageError{errors.New("-n must be from 1 to 1000000")}
	}
	task := c.Arg(0)
	args = c.Args()[1:]
	for _, arg := range args {
		if _, err := prepare(task, arg); err != nil {
			return usageError{err}
		}
	}
	return c.withQueue(func(ctx context.Context, q *queue) error {
		added := 0
		for batch := range slices.Chunk(slices.Repeat(args, *copies), 1000) { // Redis serves nobody else during one
			if err := q.add(ctx, task, batch); err != nil {
				return fmt.Errorf("after %d jobs: %w", added, err)
			}
			added += len(batch)
		}
		fmt.Println("enqueued", added)
		return nil
	})
}

func (c *command) work(args []string) error {
	settings := config{name: uniqueName()}
	settings.register(c.FlagSet)
	if err := c.parse(args, false); err != nil {
		return err
	}
	if err := settings.validate(); err != nil {
		return usageError{err}
	}
	return hub.Run(
		func() error {
			return c.withQueue(func(_ context.Context, q *queue) error { return work(q, settings) })
		},
		hub.WithOffloadLimit(runtime.GOMAXPROCS(0)), // more would only starve the hub of a core
		hub.WithGrace(time.Second),                  // the drain has done the waiting
	)
}

func (c *command) status(args []string) error {
	if err := c.parse(args, false); err != nil {
		return err
	}
	return c.withQueue(func(ctx context.Context, q *queue) error {
		s, err := q.status(ctx)
		if err != nil {
			return err
		}
		return s.print(os.Stdout)
	})
}

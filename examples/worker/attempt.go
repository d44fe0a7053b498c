package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/timeshim"
)

const maxBackoff = 10 * time.Minute

var (
	errSoftLimit = errors.New("soft time limit exceeded")
	errHardLimit = errors.New("hard time limit exceeded")
)

// handle sees one attempt through, in a slot of the pool.
func (w *worker) handle(j job) error {
	if _, ok := w.running[j.entry]; ok {
		return nil // delivered again, by a Redis that lost its latest writes
	}
	task := greenlet.Async(func() (string, error) { return w.perform(j) })
	task.SetName(j.task + " " + j.id)

	w.running[j.entry] = task.Greenlet
	result, err := await(task, w.hard)
	err = w.settle(j, result, err)
	delete(w.running, j.entry)

	// A task that ignores its kill keeps the slot, so that the pool stays a bound.
	_ = task.Wait() // it fails only at the end of a drain
	return err
}

// perform runs j's task. At the soft limit only its context ends: the task can
// still do I/O, to clean up or even to succeed.
func (w *worker) perform(j job) (string, error) {
	if j.failure != nil {
		return "", j.failure
	}
	run, err := prepare(j.task, j.arg)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(greenlet.Context(), w.soft, errSoftLimit)
	defer cancel()
	result, err := run(ctx)
	failedPastLimit := err != nil && errors.Is(context.Cause(ctx), errSoftLimit)
	if failedPastLimit && !errors.Is(err, errSoftLimit) {
		err = fmt.Errorf("%w: %w", errSoftLimit, err)
	}
	return result, err
}

// await returns task's outcome. At the hard limit, or if the caller is killed,
// it kills task and returns without it.
func await(task *greenlet.Future[string], hard time.Duration) (string, error) {
	expired, err := greenlet.MoveOnAfter(hard, task.Wait)
	if task.Dead() {
		return task.Get()
	}
	if expired {
		err = errHardLimit
	}
	task.KillCause(err)
	return "", err
}

// judge returns the job to file, and where.
func (c config) judge(j job, result string, err error) (job, verdict) {
	switch {
	case err == nil:
		return j, verdict{to: "done", note: result}
	case errors.Is(err, errDrained): // not the job's fault, so the attempt does not count
		return j, verdict{to: "retry", note: errDrained.Error()}
	case errors.Is(err, errInvalid) || j.attempt >= c.attempts:
		return j, verdict{to: "dead", note: err.Error()}
	}
	delay := c.backoff
	for n := 1; n < j.attempt && delay < maxBackoff; n++ {
		delay = min(2*delay, maxBackoff)
	}
	j.attempt++
	// Jitter spreads out the jobs that failed together.
	return j, verdict{to: "retry", note: err.Error(), delay: delay + rand.N(delay/2+1)}
}

// settle records an outcome in Redis, for as long as that takes. Once the
// caller is killed it tries only once more.
func (w *worker) settle(j job, result string, failure error) error {
	next, v := w.judge(j, result, failure)
	for {
		var held bool
		err := w.shield(func() (err error) {
			held, err = w.queue.settle(greenlet.Context(), w.name, next, v)
			return err
		})
		if err == nil {
			logVerdict(j, v, held)
			return nil
		}
		if greenlet.Cancelled() != nil {
			return fmt.Errorf("job %s is left for another worker to reclaim: %w", j.id, err)
		}
		w.complain(err)
		_ = timeshim.Sleep(tick) // a kill is seen above, after the last try
	}
}

func logVerdict(j job, v verdict, held bool) {
	log := slog.With("job", j.id, "task", j.task, "attempt", j.attempt)
	switch {
	case !held:
		log.Warn("dropped", "error", errLeaseLost)
	case v.to == "done":
		log.Info("done", "result", v.note)
	case v.to == "dead":
		log.Error("dead", "error", v.note)
	default:
		log.Warn("retry", "in", v.delay.Round(time.Millisecond), "error", v.note)
	}
}

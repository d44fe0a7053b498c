package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/osshim"
	"github.com/greenhub/greenhub/timeshim"
)

// tick spaces heartbeats and tries at a failing Redis, and bounds a wait for
// jobs. It does not follow the lease, so workers with different leases can mix.
const tick = 250 * time.Millisecond

// A drain must leave time to hand jobs back and to exit.
const (
	minDrain    = time.Second // a claim that is under way takes a tick of it
	maxHandBack = 2 * time.Second
	exitTime    = 100 * time.Millisecond
)

var (
	errWorkerLost = errors.New("its worker stopped renewing it")
	errDrained    = errors.New("its worker is shutting down")
	errNoAnswer   = errors.New("no answer from Redis by the end of the drain")
)

// A worker runs a queue's jobs. Its greenlets share these fields with no lock.
type worker struct {
	config
	queue     *queue
	pool      *greenlet.Pool
	running   map[string]*greenlet.Greenlet // tasks by entry, until they are settled
	drainOver context.Context               // done once a drain can wait for Redis no longer

	firstBeat, lastBeat time.Time // of the present unbroken run of heartbeats
	lastReclaim         time.Time
	lastComplaint       time.Time
}

// work runs jobs until a signal comes, and then drains.
func work(q *queue, c config) error {
	drainOver, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	w := &worker{
		config:    c,
		queue:     q,
		pool:      greenlet.NewPool(c.size),
		running:   map[string]*greenlet.Greenlet{},
		drainOver: drainOver,
	}
	signals := osshim.Notify(os.Interrupt, syscall.SIGTERM)
	defer signals.Stop()
	// Ctrl-C also ends whatever reads the log, and that must not cut the drain short.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	heartbeat := greenlet.Spawn(w.keepBeating)
	intake := greenlet.Spawn(w.keepFilling)
	slog.Info("working", "name", w.name, "queue", q.name, "pool", w.size)
	if _, err := signals.Wait(); err != nil {
		return err
	}
	signals.Stop() // a second signal ends the process, and the leases cover that

	limit := max(w.grace, minDrain)
	defer time.AfterFunc(limit-exitTime, giveUp).Stop()
	handBack := min(limit/2, maxHandBack)
	jobsEnd := timeshim.Now().Add(min(w.grace, limit-handBack))

	// The heartbeat stops last, or a job that is finishing would look abandoned.
	err := errors.Join(greenlet.KillAll(intake), w.drain(jobsEnd), greenlet.KillAll(heartbeat))
	if err == nil {
		_ = w.shield(w.signOff) // failing that, the lease runs out
		slog.Info("drained")
	}
	return err
}

func (w *worker) signOff() error {
	_, err := w.queue.beat(greenlet.Context(), w.name, 0, nil)
	return err
}

// shield runs a call to Redis that no kill may cut short, only the end of a drain.
func (w *worker) shield(call func() error) error {
	err := greenlet.Shield(func() error { return greenlet.WithContext(w.drainOver, call) })
	if err != nil && w.drainOver.Err() != nil {
		return errNoAnswer // unlike the context's error, this counts as a failure
	}
	return err
}

// drain lets the running jobs go on until end, and hands back the rest.
func (w *worker) drain(end time.Time) error {
	slog.Info("draining", "running", w.pool.Len(), "grace", w.grace)
	expired, err := greenlet.MoveOnAfter(end.Sub(timeshim.Now()), w.pool.Join)
	if !expired {
		return err
	}
	w.pool.KillCause(errDrained)
	return errors.Join(err, w.pool.Join())
}

// keepFilling claims jobs for the pool's free slots until it is killed.
func (w *worker) keepFilling() error {
	for greenlet.Cancelled() == nil {
		if err := w.pool.WaitAvailable(); err != nil {
			return err
		}
		// A kill in the middle of a claim would strand its jobs for a lease.
		if err := w.shield(w.fill); err != nil {
			w.complain(err)
			if err := timeshim.Sleep(tick); err != nil {
				return err
			}
		}
	}
	return nil
}

// fill is the only spawner, so the slots that it counts stay free.
func (w *worker) fill() error {
	jobs, err := w.claim(w.pool.Available())
	if err != nil {
		return err
	}
	for _, j := range jobs {
		if _, err := w.pool.Spawn(func() error { return w.handle(j) }); err != nil {
			return err
		}
	}
	return nil
}

// claim takes up to limit jobs, abandoned ones first.
func (w *worker) claim(limit int) ([]job, error) {
	ctx := greenlet.Context()
	if !w.steady() || timeshim.Since(w.lastReclaim) < tick {
		return w.queue.claim(ctx, w.name, limit, tick)
	}
	jobs, err := w.queue.reclaim(ctx, w.name, limit, w.lease)
	if len(jobs) < limit {
		w.lastReclaim = timeshim.Now()
	}
	// The lost attempt counts, or a job that crashes workers would never stop.
	for i := range jobs {
		if jobs[i].failure == nil {
			jobs[i].failure = errWorkerLost
		}
	}
	return jobs, err
}

// complain logs an error from Redis, sparingly: in an outage every job has one.
func (w *worker) complain(err error) {
	if timeshim.Since(w.lastComplaint) > 5*time.Second {
		w.lastComplaint = timeshim.Now() // first, since logging may switch
		slog.Warn("Redis failed; will keep trying", "error", err)
	}
}

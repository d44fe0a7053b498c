package main

import (
	"errors"
	"log/slog"
	"maps"
	"slices"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/timeshim"
)

var errLeaseLost = errors.New("this worker no longer holds the job")

// keepBeating renews the leases of the running jobs until it is killed.
func (w *worker) keepBeating() error {
	failing := false
	for {
		err := w.beat()
		switch {
		case greenlet.Cancelled() != nil:
			return nil
		case err != nil:
			w.complain(err)
		case failing:
			slog.Info("Redis is back")
		}
		failing = err != nil
		if err := timeshim.Sleep(tick); err != nil {
			return err
		}
	}
}

func (w *worker) beat() error {
	lost, err := w.queue.beat(greenlet.Context(), w.name, w.lease, slices.Collect(maps.Keys(w.running)))
	now := timeshim.Now()
	if err != nil || now.Sub(w.lastBeat) > w.lease/2 {
		w.firstBeat = now
	}
	w.lastBeat = now
	for _, entry := range lost {
		if task, ok := w.running[entry]; ok {
			task.KillCause(errLeaseLost)
		}
	}
	return err
}

// steady reports whether Redis has answered for a whole lease. Until then a job
// may look abandoned only because its worker could not reach Redis either.
func (w *worker) steady() bool {
	return w.lastBeat.Sub(w.firstBeat) >= w.lease && timeshim.Since(w.lastBeat) <= w.lease/2
}

package main

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/timeshim"
)

// try runs an action under limits, and returns its outcome and the task's own error.
func try(t *testing.T, soft, hard time.Duration, run action) (outcome, own error) {
	t.Helper()
	tasks["test"] = func(string) (action, error) { return run, nil }
	defer delete(tasks, "test")
	w := &worker{config: config{soft: soft}}
	err := hub.Run(func() error {
		task := greenlet.Async(func() (string, error) { return w.perform(job{task: "test"}) })
		return greenlet.Timeout(time.Minute, func() error {
			_, outcome = await(task, hard)
			own = task.Join()
			return greenlet.Cancelled()
		})
	}, hub.WithErrorHandler(func(error) {}))
	if err != nil {
		t.Fatal(err)
	}
	return outcome, own
}

func TestTaskMayStillWaitAfterTheSoftLimit(t *testing.T) {
	outcome, _ := try(t, time.Millisecond, time.Hour, func(ctx context.Context) (string, error) {
		if _, _, err := hub.Recv(ctx.Done()); err != nil {
			return "", err
		}
		return "", timeshim.Sleep(time.Millisecond)
	})
	if outcome != nil {
		t.Errorf("got %v, want success", outcome)
	}
}

func TestHardLimitKillsATaskThatIgnoresItsContext(t *testing.T) {
	outcome, own := try(t, time.Millisecond, 10*time.Millisecond, func(context.Context) (string, error) {
		return "", timeshim.Sleep(time.Hour)
	})
	if outcome != errHardLimit || !errors.Is(own, greenlet.ErrKilled) {
		t.Errorf("the job got %v and the task %v, want the hard limit and a kill", outcome, own)
	}
}

func TestPanicIsAFailedAttempt(t *testing.T) {
	outcome, _ := try(t, time.Hour, time.Hour, func(context.Context) (string, error) { panic("oops") })
	if _, ok := errors.AsType[*hub.PanicError](outcome); !ok {
		t.Errorf("got %v, want the panic", outcome)
	}
}

func TestBackoffDoublesUpToItsCap(t *testing.T) {
	c := config{attempts: math.MaxInt32, backoff: time.Second}
	for attempt, least := range map[int]time.Duration{1: time.Second, 2: 2 * time.Second, 5: 16 * time.Second, 1000: maxBackoff} {
		next, v := c.judge(job{attempt: attempt}, "", errors.New("failed"))
		if v.to != "retry" || next.attempt != attempt+1 || v.delay < least || v.delay > least*3/2 {
			t.Errorf("after attempt %d: attempt %d, %+v; want a delay from %v", attempt, next.attempt, v, least)
		}
	}
}

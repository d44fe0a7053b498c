package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// errInvalid marks a failure that no retry can cure.
var errInvalid = errors.New("invalid job")

// A job is one attempt at a task. Each attempt is a new entry of the stream.
type job struct {
	entry     string // this attempt's ID in the stream
	id        string // the first attempt's
	task, arg string
	attempt   int // from 1

	// failure is set if the attempt has failed before it starts.
	failure error
}

// decodeJob returns a job even for a malformed entry, which must still be
// settled or it would be delivered for ever.
func decodeJob(entry redis.XMessage) job {
	field := func(name string) string {
		value, _ := entry.Values[name].(string)
		return value
	}
	j := job{entry: entry.ID, id: cmp.Or(field("id"), entry.ID), task: field("task"), arg: field("arg"), attempt: 1}
	attempt, err := strconv.ParseInt(cmp.Or(field("attempt"), "1"), 10, 32)
	switch {
	case j.task == "":
		j.failure = fmt.Errorf("%w: no task field in %v", errInvalid, entry.Values)
	case err != nil || attempt < 1:
		j.failure = fmt.Errorf("%w: attempt %q is not a positive number", errInvalid, field("attempt"))
	default:
		j.attempt = int(attempt)
	}
	return j
}

func decodeJobs(entries []redis.XMessage) []job {
	jobs := make([]job, len(entries))
	for i, entry := range entries {
		jobs[i] = decodeJob(entry)
	}
	return jobs
}

// fields is what decodeJob reads.
func (j job) fields() []any {
	return []any{"id", j.id, "task", j.task, "arg", j.arg, "attempt", j.attempt}
}

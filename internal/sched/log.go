package sched

import (
	"errors"
	"log/slog"
)

func logError(err error) {
	var panicked *PanicError
	switch {
	case errors.As(err, &panicked):
		slog.Error("greenhub: panic", "error", err)
	case errors.Is(err, ErrDeadlock):
		slog.Warn("greenhub: possible deadlock", "error", err)
	default:
		slog.Error("greenhub: unhandled error", "error", err)
	}
}

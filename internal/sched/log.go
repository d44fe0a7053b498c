package sched

import (
	"errors"
	"log/slog"

	"github.com/greenhub/greenhub/internal/errlog"
)

// logError is the default error handler. Any goroutine may call it.
func (h *Hub) logError(err error) { logError(&h.log, err) }

func logError(log *errlog.Log, err error) {
	var panicked *PanicError
	switch {
	case errors.As(err, &panicked):
		log.Print(slog.LevelError, "greenhub: panic", "error", err)
	case errors.Is(err, ErrDeadlock):
		log.Print(slog.LevelWarn, "greenhub: possible deadlock", "error", err)
	default:
		log.Print(slog.LevelError, "greenhub: unhandled error", "error", err)
	}
}

func (h *Hub) logStall(s Stall) {
	h.log.Print(slog.LevelWarn, "greenhub: "+s.String(), "cure", s.Cure, "suppressed", s.Suppressed, "stack", s.Stack)
}

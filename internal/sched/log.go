package sched

import (
	"errors"
	"log/slog"
)

// logError is the default error handler. Any goroutine may call it.
func (h *Hub) logError(err error) {
	var panicked *PanicError
	switch {
	case errors.As(err, &panicked):
		h.log.Print(slog.LevelError, "greenhub: panic", "error", err)
	case errors.Is(err, ErrDeadlock):
		h.log.Print(slog.LevelWarn, "greenhub: possible deadlock", "error", err)
	default:
		h.log.Print(slog.LevelError, "greenhub: unhandled error", "error", err)
	}
}

func (h *Hub) logStall(s Stall) {
	h.log.Print(slog.LevelWarn, "greenhub: "+s.String(), "cure", s.Cure, "suppressed", s.Suppressed, "stack", s.Stack)
}

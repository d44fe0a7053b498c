package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/greenhub/greenhub/greenlet"
)

// maxMessage bounds, in bytes, what is read of a client's or a rival's message.
const maxMessage = 1 << 10

var errBadRequest = errors.New("bad request")

// endpoint serves what answer returns as JSON, and logs and measures the request.
func endpoint[T any](m *metrics, answer func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		body, err := answer(r)
		status := statusOf(err)
		took := time.Since(start)

		m.observe(r.Pattern, status, took)
		log := slog.With("method", r.Method, "path", r.URL.Path, "status", status, "seconds", took.Seconds())
		if status >= http.StatusInternalServerError {
			log.Error("request", "error", cmp.Or(err, greenlet.Cancelled()))
			http.Error(w, http.StatusText(status), status) // the cause is for the log alone
			return
		}
		log.Info("request")
		if err != nil {
			http.Error(w, err.Error(), status)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(body) // it fails only if the client has gone
	}
}

func statusOf(err error) int {
	switch {
	case greenlet.Cancelled() != nil, errors.Is(err, greenlet.ErrTimeout):
		return http.StatusServiceUnavailable
	case err == nil:
		return http.StatusOK
	case errors.Is(err, errBadRequest):
		return http.StatusBadRequest
	case errors.Is(err, errNoPrice):
		return http.StatusNotFound
	}
	return http.StatusInternalServerError
}

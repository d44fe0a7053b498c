package server

// Queued counts the requests that wait under Limit.
func (h *HTTP) Queued() int64 { return h.queue.Load().waiting.Load() }

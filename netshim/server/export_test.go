package server

// Queued counts the requests that wait under Limit.
func (h *HTTP) Queued() int {
	q := h.queue.Load()
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.waiting
}

package cluster

// PortClosed reports whether every hub has stopped accepting from p.
func PortClosed(p *Port) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.closed
}

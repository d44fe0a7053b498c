package network

// EphemeralPorts is how many ports a host picks from.
const EphemeralPorts = ephemeralPorts

// Kept counts the ends of connections, the open sockets and the reserved ports that w has.
func (w *World) Kept() (n int) {
	for range w.conns.All() {
		n++
	}
	for _, h := range w.hosts {
		n += len(h.ports)
		for range h.sockets.All() {
			n++
		}
	}
	return n
}

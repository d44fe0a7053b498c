package network

func (l *listener) Pending() bool { return l.backlog.Len() > 0 }
func (p *packet) Pending() bool   { return !p.closed() && p.queue.Len() > 0 }

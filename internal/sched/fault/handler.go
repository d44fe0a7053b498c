package fault

// Handler is where a hub's failures go when no call has returned them.
type Handler interface {
	// Handle is given each such failure once.
	Handle(err error)
	// Overdue is told that a group has held a failure for as long as it may, and whether a Join
	// is under way. If it calls release, the failure goes to Handle unless something else holds it.
	Overdue(release func(), joining bool)
}

// HandlerFunc is a Handler that wants each failure as soon as it is overdue, since a Join may last
// as long as the program does.
type HandlerFunc func(err error)

func (f HandlerFunc) Handle(err error)             { f(err) }
func (HandlerFunc) Overdue(release func(), _ bool) { release() }

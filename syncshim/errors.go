package syncshim

import "errors"

var (
	// ErrClosed is returned by a put after Close, and by a get once a closed
	// Queue or Channel has nothing left. A call that could have waited yields
	// before it returns ErrClosed, so that retrying cannot freeze the hub; the
	// Try forms never switch.
	ErrClosed = errors.New("syncshim: queue or channel is closed")
	// ErrEmpty is returned by TryGet, TryPeek and TrySelect instead of waiting.
	ErrEmpty = errors.New("syncshim: no item is ready")
	// ErrFull is returned by TryPut instead of waiting.
	ErrFull = errors.New("syncshim: no room for the item")
)

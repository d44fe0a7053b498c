package syncshim

import "iter"

// Channel is a rendezvous: it stores nothing, and a put succeeds only once a
// getter has the item. The zero value is open.
type Channel[T any] struct{ pipe pipe[T] }

// NewChannel returns an open Channel.
func NewChannel[T any]() *Channel[T] { return new(Channel[T]) }

// Put parks until a getter has item. It fails, and nobody gets the item, if the
// channel is closed ([ErrClosed]) or the caller is killed or timed out first.
func (c *Channel[T]) Put(item T) error { return c.pipe.put(parcel[T]{item: item}, 0, "Channel.Put") }

// TryPut is Put that returns [ErrFull] unless a getter is waiting.
func (c *Channel[T]) TryPut(item T) error { return c.pipe.tryPut(parcel[T]{item: item}, 0) }

// Get parks until a putter gives it an item. It fails, and takes nothing, if the
// channel is closed ([ErrClosed]) or the caller is killed or timed out first.
func (c *Channel[T]) Get() (T, error) { return c.pipe.get(false, "Channel.Get") }

// TryGet is Get that returns [ErrEmpty] unless a putter is waiting.
func (c *Channel[T]) TryGet() (T, error) { return c.pipe.tryGet(false) }

// All gets items until the channel is closed. If the caller is killed or timed
// out while it waits, the last pair carries that error and no item.
func (c *Channel[T]) All() iter.Seq2[T, error] { return c.pipe.all("Channel.All") }

// Into returns a [Case] that gets from c and stores the item in *dst, or drops
// it if dst is nil.
func (c *Channel[T]) Into(dst *T) Case { return &getCase[T]{&c.pipe, dst} }

// From returns a [Case] that puts item to c.
func (c *Channel[T]) From(item T) Case { return &putCase[T]{&c.pipe, parcel[T]{item: item}, 0} }

// Close makes waiting and later calls fail with [ErrClosed]. It never switches,
// and may be called again.
func (c *Channel[T]) Close() { c.pipe.close() }

// Balance returns the number of waiting putters minus that of waiting getters.
// A cancelled waiter may count until its call returns.
func (c *Channel[T]) Balance() int {
	c.pipe.mu.Lock()
	defer c.pipe.mu.Unlock()
	return c.pipe.putters.Len() - c.pipe.getters.Len()
}

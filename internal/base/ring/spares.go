package ring

// mostSpare is the bound of a Spares.
const mostSpare = 256

// Spares is a bounded stack of things that cost more to make than to keep.
type Spares[T any] []T

// Full reports whether Push would refuse.
func (s *Spares[T]) Full() bool { return len(*s) == mostSpare }

// Push keeps spare if there is room, and reports whether there was.
func (s *Spares[T]) Push(spare T) bool {
	if s.Full() {
		return false
	}
	*s = append(*s, spare)
	return true
}

// Pop takes the newest, of which there must be one.
func (s *Spares[T]) Pop() T {
	last := len(*s) - 1
	spare := (*s)[last]
	clear((*s)[last:])
	*s = (*s)[:last]
	return spare
}

package ring

// Budgeted is a Queue that gives only so many items in a row.
type Budgeted[T any] struct {
	Queue[T]
	Throttled bool // the budget ran out, and others are having their turn
	spent     int  // items given since the queue was last empty or throttled
}

// Due reports whether there is an item, and it is the queue's turn.
func (b *Budgeted[T]) Due() bool {
	if b.Len() == 0 {
		b.spent = 0
		return false
	}
	return !b.Throttled
}

// Spend pops an item, unless that would exceed budget. A budget of zero is no limit.
func (b *Budgeted[T]) Spend(budget int) (item T, ok bool) {
	if budget > 0 && b.spent >= budget {
		return item, false
	}
	b.spent++
	return b.Pop(), true
}

// Throttle ends the queue's turn, and renews its budget.
func (b *Budgeted[T]) Throttle() {
	b.spent = 0
	b.Throttled = true
}

// Package stock has a bug that the race detector cannot see. The README shows how explore reports it.
package stock

import "sync/atomic"

// A Stock counts what is left to sell.
type Stock struct{ left atomic.Int64 }

// Add adds n items.
func (s *Stock) Add(n int64) { s.left.Add(n) }

// Sell takes an item, and reports whether there was one. Its bug is that another
// goroutine can take the last one between the check and the sale.
func (s *Stock) Sell() bool {
	if s.left.Load() == 0 {
		return false
	}
	s.left.Add(-1)
	return true
}

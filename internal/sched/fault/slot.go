package fault

import "sync/atomic"

// failedBit is set in Slot.claims once the greenlet has failed. From then on its Failure counts the claims.
const failedBit = 1 << 30

// Slot is a greenlet's Failure, made only when needed. Any goroutine may use it.
type Slot struct {
	failure atomic.Pointer[Failure]
	claims  atomic.Int32
}

// Failure returns the record of a failure that may be yet to come.
func (s *Slot) Failure(l *Ledger) *Failure {
	if s.failure.Load() == nil {
		s.failure.CompareAndSwap(nil, l.New())
	}
	return s.failure.Load()
}

// Claim makes n claims, or withdraws them if n is negative.
func (s *Slot) Claim(n int32) {
	if s.claims.Add(n)&failedBit != 0 {
		s.failure.Load().update(func(f *Failure) { f.claims += int(n) })
	}
}

// Fail passes the claims to the Failure, and returns that for the caller to open. A withdrawal
// may reach the Failure before its claim does, which is harmless until it is opened.
func (s *Slot) Fail(l *Ledger) *Failure {
	f := s.Failure(l)
	claims := s.claims.Add(failedBit) - failedBit
	f.update(func(f *Failure) { f.claims += int(claims) })
	return f
}

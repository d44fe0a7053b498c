package h1

import (
	"net/http"
	"strconv"
)

// A Quota counts a response's body against its length, in any version of HTTP. The zero value has none.
type Quota struct {
	length, written int64
	sized           bool
}

// Declare takes the value of a Content-Length field, and reports whether it is a length.
func (q *Quota) Declare(value string) bool {
	if value == "" { // This saves the allocation of ParseInt's error.
		return false
	}
	length, err := strconv.ParseInt(value, 10, 64)
	q.length = length
	q.sized = err == nil && length >= 0
	return q.sized
}

// Spend counts a write of n bytes under status, or says why it is refused. One that goes past the
// length counts too, so that no later one can hide the gap.
func (q *Quota) Spend(status, n int) error {
	if n == 0 {
		return nil
	}
	if !bodyAllowed(status) {
		return http.ErrBodyNotAllowed
	}
	q.written += int64(n)
	if q.sized && q.written > q.length {
		return http.ErrContentLength
	}
	return nil
}

// Met reports whether there is a length, and just that much has been written.
func (q *Quota) Met() bool { return q.sized && q.written == q.length }

// bodyAllowed reports whether a response with status may have a body.
func bodyAllowed(status int) bool {
	return status >= http.StatusOK && status != http.StatusNoContent && status != http.StatusNotModified
}

// Package unchanged checks that tests which know nothing of greenhub work under greenhub explore.
// Each is an ordinary test, so go test shows that what it expects is true of Go itself.
package unchanged

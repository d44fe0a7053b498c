//go:build amd64 || arm64

package native

// ownRecord returns the record of the calling goroutine.
func ownRecord() *record

//go:build !amd64 && !arm64

package native

// ownRecord returns nil, since this architecture has no code to find the record.
func ownRecord() *record { return nil }

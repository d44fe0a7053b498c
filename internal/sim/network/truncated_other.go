//go:build !unix

package network

// truncatedFlag is zero, since package syscall has no MSG_TRUNC here.
const truncatedFlag = 0

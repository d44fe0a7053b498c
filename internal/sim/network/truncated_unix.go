//go:build unix

package network

import "syscall"

// truncatedFlag marks a message that was cut to fit its reader's buffer.
const truncatedFlag = syscall.MSG_TRUNC

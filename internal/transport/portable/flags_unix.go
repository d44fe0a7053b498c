//go:build unix

package portable

import "syscall"

const dataTruncated, controlTruncated = syscall.MSG_TRUNC, syscall.MSG_CTRUNC

package transport

import "golang.org/x/sys/unix"

// inputQueueSize is FIONREAD, which x/sys knows by another name.
const inputQueueSize = unix.SIOCINQ

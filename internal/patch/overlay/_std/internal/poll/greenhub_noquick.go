//go:build !(linux && (amd64 || arm64) && !race && !msan && !asan)

package poll

import "syscall"

func greenReceive(fd int, p []byte) (int, error) { return ignoringEINTRIO(syscall.Read, fd, p) }
func greenSend(fd int, p []byte) (int, error)    { return ignoringEINTRIO(syscall.Write, fd, p) }

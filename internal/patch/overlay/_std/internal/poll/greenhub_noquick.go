//go:build !(linux && (amd64 || arm64) && !race && !msan && !asan)

package poll

import "syscall"

func (s *greenSource) receive(fd int, p []byte) (int, error) {
	s.keepNonblocking(false)
	return ignoringEINTRIO(syscall.Read, fd, p)
}

func (s *greenSource) send(fd int, p []byte) (int, error) {
	s.keepNonblocking(false)
	return ignoringEINTRIO(syscall.Write, fd, p)
}

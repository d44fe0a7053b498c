package load

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
)

const (
	stampSize = 8
	maxSize   = 64 << 10 // a request is written whole before its reply is read, so it must fit the socket buffers

	// maxInFlight is in bytes. Beyond it connections take turns, or the kernel
	// would run short of socket memory and drop packets.
	maxInFlight = 16 << 20
)

// echo is the protocol in which a reply is its request.
type echo struct {
	spare    [][]byte // requests not in flight
	requests [][]byte // by connection
	awaited  [][]byte // the tail of each that has yet to come back
}

func newEcho(t Target) (*echo, error) {
	if t.Size < stampSize || t.Size > maxSize {
		return nil, fmt.Errorf("load: an echo needs a size from %d to %d, not %d", stampSize, maxSize, t.Size)
	}
	e := &echo{requests: make([][]byte, t.Conns), awaited: make([][]byte, t.Conns)}
	random := rand.NewChaCha8([32]byte{})
	for range min(t.Conns, maxInFlight/t.Size) {
		request := make([]byte, t.Size)
		_, _ = random.Read(request) // never fails
		e.spare = append(e.spare, request)
	}
	return e, nil
}

func (e *echo) capacity() int { return len(e.spare) }

func (e *echo) request(i int, stamp uint64) []byte {
	request := e.spare[len(e.spare)-1]
	e.spare = e.spare[:len(e.spare)-1]
	binary.LittleEndian.PutUint64(request, stamp)
	e.requests[i] = request
	e.awaited[i] = request
	return request
}

func (e *echo) check(i int, data []byte) (complete bool, err error) {
	rest, ok := bytes.CutPrefix(e.awaited[i], data)
	if !ok {
		return false, errWrongReply
	}
	e.awaited[i] = rest
	if len(rest) == 0 {
		e.spare = append(e.spare, e.requests[i])
	}
	return len(rest) == 0, nil
}

//go:build linux && (amd64 || arm64)

package kernel

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sim/network"
	"github.com/greenhub/greenhub/internal/transport"
)

// A caller's buffer may be on its stack, where no pointer in the heap may lead. So the
// network is given copies.

// transfer answers the calls that move data.
func (k *Kernel) transfer(s *socket, stream transport.Stream, c call) (int64, error) {
	switch c.trap {
	case unix.SYS_READ:
		into := []unix.Iovec{{Base: pointer[byte](c, 1), Len: uint64(c.int64(2))}}
		return k.receive(s, stream, into, 0, nil, nil)
	case unix.SYS_READV:
		return k.receive(s, stream, unsafe.Slice(pointer[unix.Iovec](c, 1), c.int(2)), 0, nil, nil)
	case unix.SYS_RECVFROM:
		into := []unix.Iovec{{Base: pointer[byte](c, 1), Len: uint64(c.int64(2))}}
		return k.receive(s, stream, into, c.int(3), pointer[byte](c, 4), pointer[uint32](c, 5))
	case unix.SYS_RECVMSG:
		m := pointer[unix.Msghdr](c, 1)
		m.Controllen = 0
		m.Flags = 0
		return k.receive(s, stream, unsafe.Slice(m.Iov, int(m.Iovlen)), c.int(2), m.Name, &m.Namelen)
	case unix.SYS_WRITE:
		return send(stream, bytes.Clone(c.bytes(1)), nil)
	case unix.SYS_WRITEV:
		return send(stream, gather(pointer[unix.Iovec](c, 1), c.int(2)), nil)
	case unix.SYS_SENDTO:
		return send(stream, bytes.Clone(c.bytes(1)), c.bytes(4))
	case unix.SYS_SENDMSG:
		if m := pointer[unix.Msghdr](c, 1); m.Controllen == 0 {
			return send(stream, gather(m.Iov, int(m.Iovlen)), unsafe.Slice(m.Name, m.Namelen))
		}
	}
	return 0, errNotSimulated
}

func gather(first *unix.Iovec, n int) (data []byte) {
	for _, v := range unsafe.Slice(first, n) {
		data = append(data, unsafe.Slice(v.Base, v.Len)...)
	}
	return data
}

func send(stream transport.Stream, data, to []byte) (int64, error) {
	if packet, ok := stream.(transport.Packet); ok && len(to) > 0 {
		n, err := packet.WriteTo(data, parseAddress(to))
		return int64(n), err
	}
	n, err := stream.Write(data)
	if n > 0 {
		err = nil // a short write succeeds, and the next call gets the error
	}
	return int64(n), err
}

// maxReceive bounds one read. No datagram is larger.
const maxReceive = 64 << 10

func (k *Kernel) receive(s *socket, stream transport.Stream, into []unix.Iovec, flags int, from *byte, fromSize *uint32) (int64, error) {
	size := 0
	for _, v := range into {
		size += int(v.Len)
	}
	// The read may switch, so no other call can have its buffer meanwhile.
	data := k.takeBuffer(min(size, maxReceive))
	defer func() { k.spare = data }()
	var n int
	var err error
	conn, isConn := stream.(network.Connection)
	peek := flags&unix.MSG_PEEK != 0
	switch {
	case isConn && peek:
		n, err = conn.Peek(data)
	case isConn:
		n, err = conn.Read(data)
	case peek:
		err = errNotSimulated
	default:
		var sender transport.Addr
		n, sender, err = stream.(transport.Packet).ReadFrom(data)
		s.putAddress(sender, from, fromSize)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	rest := data[:n]
	for _, v := range into {
		rest = rest[copy(unsafe.Slice(v.Base, v.Len), rest):]
	}
	return int64(n), err
}

// takeBuffer returns size bytes that are the caller's alone.
func (k *Kernel) takeBuffer(size int) []byte {
	buffer := k.spare
	k.spare = nil
	return slices.Grow(buffer[:0], size)[:size]
}

//go:build linux && (amd64 || arm64)

package kernel

import (
	"bytes"
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A caller's buffers may be on its stack, where no pointer in the heap may lead. So only this
// file sees them, and a messenger deals in copies.

// messenger is a socket of any family. Its methods fail with EAGAIN where they would wait.
type messenger interface {
	// send may keep m, and says how much of its data it took.
	send(m outgoing) (int, error)
	// receive returns at most limit bytes of a stream, or one whole message.
	receive(limit, flags int) (incoming, error)
	// isStream reports whether its data has no bounds.
	isStream() bool
}

type outgoing struct {
	data, to, control []byte
}

// incoming is valid until the next switch.
type incoming struct {
	data, from []byte
	control    []controlMessage
}

// transfer answers the calls that move a socket's data.
type transfer struct {
	messenger
	*endpoint
}

// batchEntry is C's struct mmsghdr.
type batchEntry struct {
	header unix.Msghdr
	size   uint32
}

// largestBatch is Linux's UIO_MAXIOV.
const largestBatch = 1024

func (t transfer) call(c call) (int64, error) {
	switch c.trap {
	case unix.SYS_READ:
		if c.int64(2) == 0 {
			return 0, nil
		}
		return count(t.receiveMessage(&unix.Msghdr{Iov: &unix.Iovec{Base: pointer[byte](c, 1), Len: uint64(c.int64(2))}, Iovlen: 1}, 0))
	case unix.SYS_READV:
		return count(t.receiveMessage(&unix.Msghdr{Iov: pointer[unix.Iovec](c, 1), Iovlen: uint64(c.int(2))}, 0))
	case unix.SYS_RECVFROM:
		return count(t.receiveFrom(c.bytes(1), c.int(3), pointer[byte](c, 4), pointer[uint32](c, 5)))
	case unix.SYS_RECVMSG:
		return count(t.receiveMessage(pointer[unix.Msghdr](c, 1), c.int(2)))
	case unix.SYS_RECVMMSG:
		if pointer[unix.Timespec](c, 4) != nil && t.waits(c.int(3)) {
			return 0, refuseWith("a time limit on a socket that blocks")
		}
		return count(t.receiveBatch(c.batch(), c.int(3)))
	case unix.SYS_WRITE:
		return count(t.sendAll(outgoing{data: bytes.Clone(c.bytes(1))}, 0))
	case unix.SYS_WRITEV:
		return count(t.sendAll(outgoing{data: gather(pointer[unix.Iovec](c, 1), c.int(2))}, 0))
	case unix.SYS_SENDTO:
		return count(t.sendAll(outgoing{data: bytes.Clone(c.bytes(1)), to: bytes.Clone(c.bytes(4))}, c.int(3)))
	case unix.SYS_SENDMSG:
		return count(t.sendMessage(pointer[unix.Msghdr](c, 1), c.int(2)))
	case unix.SYS_SENDMMSG:
		return count(t.sendBatch(c.batch(), c.int(3)))
	}
	return 0, errNotSimulated
}

func (c call) batch() []batchEntry {
	return unsafe.Slice(pointer[batchEntry](c, 1), min(uint32(c.int(2)), largestBatch))
}

// buffer returns the size bytes at first, or none if that is nil.
func buffer(first *byte, size uint64) []byte {
	if first == nil {
		return nil
	}
	return unsafe.Slice(first, size)
}

func gather(first *unix.Iovec, n int) (data []byte) {
	for _, v := range unsafe.Slice(first, n) {
		data = append(data, buffer(v.Base, v.Len)...)
	}
	return data
}

// scatter copies data into m's buffers, after their first skip bytes.
func scatter(m *unix.Msghdr, skip int, data []byte) {
	for _, v := range unsafe.Slice(m.Iov, m.Iovlen) {
		into := buffer(v.Base, v.Len)
		skipped := min(skip, len(into))
		skip -= skipped
		data = data[copy(into[skipped:], data):]
	}
}

func capacity(m *unix.Msghdr) (size int) {
	for _, v := range unsafe.Slice(m.Iov, m.Iovlen) {
		size += int(v.Len)
	}
	return size
}

func (t transfer) waits(flags int) bool { return t.blocks() && flags&unix.MSG_DONTWAIT == 0 }

func (t transfer) sendMessage(m *unix.Msghdr, flags int) (int, error) {
	return t.sendAll(outgoing{
		data:    gather(m.Iov, int(m.Iovlen)),
		to:      bytes.Clone(buffer(m.Name, uint64(m.Namelen))),
		control: bytes.Clone(buffer(m.Control, m.Controllen)),
	}, flags)
}

func (t transfer) sendAll(m outgoing, flags int) (sent int, err error) {
	hints := unix.MSG_DONTWAIT | unix.MSG_NOSIGNAL | unix.MSG_DONTROUTE | unix.MSG_CONFIRM | unix.MSG_EOR
	if t.isStream() {
		hints |= unix.MSG_MORE
	}
	if other := flags &^ hints; other != 0 {
		return 0, refuseWith("the flags %#x", other)
	}
	for {
		n, err := t.send(m)
		sent += n
		m.data = m.data[n:]
		if errors.Is(err, unix.EAGAIN) && t.waits(flags) {
			if err = t.awaitReport(); err == nil {
				continue
			}
		}
		if sent > 0 {
			return sent, nil // a short write succeeds, and the next call gets the error
		}
		return 0, err
	}
}

func (t transfer) sendBatch(batch []batchEntry, flags int) (sent int, err error) {
	for i := range batch {
		entry := &batch[i]
		n, err := t.sendMessage(&entry.header, flags)
		switch {
		case err != nil && i == 0:
			return 0, err
		case err != nil:
			return i, nil // as on Linux, the error is lost
		}
		entry.size = uint32(n)
		if n < capacity(&entry.header) {
			return i + 1, nil
		}
	}
	return len(batch), nil
}

func (t transfer) receiveFrom(into []byte, flags int, from *byte, fromSize *uint32) (int, error) {
	m := unix.Msghdr{Iov: &unix.Iovec{Base: unsafe.SliceData(into), Len: uint64(len(into))}, Iovlen: 1}
	if from == nil {
		return t.receiveMessage(&m, flags)
	}
	m.Name = from
	m.Namelen = *fromSize
	n, err := t.receiveMessage(&m, flags)
	*fromSize = m.Namelen
	return n, err
}

// receiveOnce is receive, but waits if t blocks.
func (t transfer) receiveOnce(limit, flags int) (incoming, error) {
	for {
		in, err := t.receive(limit, flags)
		if !errors.Is(err, unix.EAGAIN) || !t.waits(flags) {
			return in, err
		}
		if err := t.awaitReport(); err != nil {
			return in, err
		}
	}
}

func (t transfer) receiveMessage(m *unix.Msghdr, flags int) (int, error) {
	const known = unix.MSG_DONTWAIT | unix.MSG_PEEK | unix.MSG_TRUNC | unix.MSG_WAITALL | unix.MSG_CMSG_CLOEXEC | unix.MSG_NOSIGNAL
	fills := flags&unix.MSG_WAITALL != 0 && t.isStream() && t.waits(flags)
	switch {
	case flags&^known != 0:
		return 0, refuseWith("the flags %#x", flags&^known)
	case fills && flags&unix.MSG_PEEK != 0:
		return 0, refuseWith("MSG_PEEK with MSG_WAITALL")
	case t.putOff != nil:
		err := t.putOff
		t.putOff = nil
		return 0, err
	}
	room := capacity(m)
	in, err := t.receiveOnce(room, flags)
	if err != nil {
		return 0, err
	}
	scatter(m, 0, in.data)
	putAddress(in.from, m.Name, &m.Namelen)
	m.Flags = int32(flags & unix.MSG_CMSG_CLOEXEC)
	putControl(m, in.control)
	n := len(in.data)
	switch {
	case fills && n > 0:
		return t.receiveRest(m, n, flags), nil
	case n > room:
		m.Flags |= unix.MSG_TRUNC
	}
	if flags&unix.MSG_TRUNC == 0 {
		n = min(n, room)
	}
	return n, nil
}

// receiveRest fills m, which has n bytes, until the stream ends or fails. It returns how many it has then.
func (t transfer) receiveRest(m *unix.Msghdr, n, flags int) int {
	for room := capacity(m); n < room; {
		in, err := t.receiveOnce(room-n, flags)
		if len(in.data) == 0 {
			t.putOff = err
			break
		}
		scatter(m, n, in.data)
		n += len(in.data)
	}
	return n
}

func (t transfer) receiveBatch(batch []batchEntry, flags int) (int, error) {
	waitsOnce := flags&unix.MSG_WAITFORONE != 0
	flags &^= unix.MSG_WAITFORONE
	for i := range batch {
		n, err := t.receiveMessage(&batch[i].header, flags)
		switch {
		case err != nil && i == 0:
			return 0, err
		case errors.Is(err, unix.EAGAIN):
			return i, nil
		case err != nil:
			t.putOff = err
			return i, nil
		}
		batch[i].size = uint32(n)
		if waitsOnce {
			flags |= unix.MSG_DONTWAIT
		}
	}
	return len(batch), nil
}

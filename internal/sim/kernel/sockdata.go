//go:build linux && (amd64 || arm64)

package kernel

import (
	"errors"
	"io"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sim/network"
)

// mostSegments is how many datagrams Linux cuts from one send.
const mostSegments = 64

func (s *socket) isStream() bool { return s.kind == unix.SOCK_STREAM }

func (s *socket) send(m outgoing) (int, error) {
	control, err := parseControl(m.control)
	if err != nil {
		return 0, err
	}
	if err := s.checkSocketControl(control); err != nil {
		return 0, err
	}
	switch end := s.end.(type) {
	case network.Packet:
		return s.sendDatagrams(end, m, control)
	case network.Connection:
		if ended, _ := end.Dialled(); !ended {
			return 0, unix.EAGAIN
		}
		return end.Write(m.data)
	}
	if s.family == unix.AF_UNIX {
		return 0, unix.ENOTCONN
	}
	return 0, unix.EPIPE
}

func (s *socket) sendDatagrams(end network.Packet, m outgoing, control []controlMessage) (_ int, err error) {
	var d sending
	if len(m.to) > 0 {
		if d.To, err = s.parseAddress(m.to); err != nil {
			return 0, err
		}
	}
	if s.family != unix.AF_UNIX {
		if err := s.completeHeader(&d, control); err != nil {
			return 0, err
		}
	}
	payloads := [][]byte{m.data}
	if 0 < d.segmentSize && d.segmentSize < len(m.data) && len(m.data) <= network.LargestDatagram {
		payloads = slices.Collect(slices.Chunk(m.data, d.segmentSize))
	}
	if len(payloads) > mostSegments {
		return 0, unix.EINVAL
	}
	for _, d.Payload = range payloads {
		if err := end.Send(d.Datagram); err != nil {
			return 0, err
		}
	}
	return len(m.data), nil
}

func (s *socket) receive(limit, flags int) (in incoming, err error) {
	peek := flags&unix.MSG_PEEK != 0
	switch end := s.end.(type) {
	case network.Packet:
		return s.receiveDatagram(end, peek)
	case network.Connection:
		in.data, err = end.Receive(limit, peek)
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return in, err
	}
	return in, unix.ENOTCONN
}

func (s *socket) receiveDatagram(end network.Packet, peek bool) (in incoming, err error) {
	d, err := end.Receive(peek)
	if err != nil {
		return in, err
	}
	in.data = d.Payload
	if s.family != unix.AF_UNIX || d.From.Path != "" {
		in.from = s.formatAddress(d.From)
	}
	if s.family != unix.AF_UNIX {
		in.control = s.describeHeader(d)
	}
	return in, nil
}

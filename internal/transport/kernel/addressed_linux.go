package kernel

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/transport"
)

// The calls that carry an address are made directly. The wrappers in x/sys allocate for each
// address, and spend a further system call on asking which protocol it belongs to.

// A rawAddr is a struct sockaddr of any family, with its length.
type rawAddr struct {
	storage unix.RawSockaddrAny
	size    uint32
}

func emptyRawAddr() rawAddr { return rawAddr{size: unix.SizeofSockaddrAny} }

// portBytes views a port field, which is big-endian whatever the machine.
func portBytes(port *uint16) []byte { return (*[2]byte)(unsafe.Pointer(port))[:] }

func (r *rawAddr) decode() transport.Addr {
	switch r.storage.Addr.Family {
	case unix.AF_INET:
		sa := (*unix.RawSockaddrInet4)(unsafe.Pointer(&r.storage))
		return transport.Addr{IP: netip.AddrFrom4(sa.Addr), Port: binary.BigEndian.Uint16(portBytes(&sa.Port))}
	case unix.AF_INET6:
		sa := (*unix.RawSockaddrInet6)(unsafe.Pointer(&r.storage))
		ip := netip.AddrFrom16(sa.Addr).WithZone(zoneName(sa.Scope_id))
		return transport.Addr{IP: ip, Port: binary.BigEndian.Uint16(portBytes(&sa.Port))}
	case unix.AF_UNIX:
		sa := (*unix.RawSockaddrUnix)(unsafe.Pointer(&r.storage))
		path := (*[len(sa.Path)]byte)(unsafe.Pointer(&sa.Path))[:]
		if path[0] == 0 {
			path[0] = '@' // This is Go's spelling of an abstract or unnamed socket.
		}
		path, _, _ = bytes.Cut(path, []byte{0})
		return transport.Addr{Path: string(path)}
	default:
		return transport.Addr{}
	}
}

func (r *rawAddr) encodeIP(a transport.Addr) {
	if a.IP.Is4() {
		sa := (*unix.RawSockaddrInet4)(unsafe.Pointer(&r.storage))
		sa.Family = unix.AF_INET
		sa.Addr = a.IP.As4()
		binary.BigEndian.PutUint16(portBytes(&sa.Port), a.Port)
		r.size = unix.SizeofSockaddrInet4
		return
	}
	sa := (*unix.RawSockaddrInet6)(unsafe.Pointer(&r.storage))
	sa.Family = unix.AF_INET6
	sa.Addr = a.IP.As16()
	sa.Scope_id = zoneIndex(a.IP.Zone())
	binary.BigEndian.PutUint16(portBytes(&sa.Port), a.Port)
	r.size = unix.SizeofSockaddrInet6
}

// fetchAddr makes a call of the form (descriptor, address out, length in and out, flags).
func fetchAddr(call uintptr, sysfd int, flags uintptr) (int, transport.Addr, error) {
	raw := emptyRawAddr()
	result, _, errno := unix.Syscall6(call, uintptr(sysfd),
		uintptr(unsafe.Pointer(&raw.storage)), uintptr(unsafe.Pointer(&raw.size)), flags, 0, 0)
	if errno != 0 {
		return -1, transport.Addr{}, errno
	}
	return int(result), raw.decode(), nil
}

func accept(sysfd int) (int, transport.Addr, error) {
	return fetchAddr(unix.SYS_ACCEPT4, sysfd, descriptorFlags)
}

func localAddr(sysfd int) (transport.Addr, error) {
	_, addr, err := fetchAddr(unix.SYS_GETSOCKNAME, sysfd, 0)
	return addr, err
}

func peerAddr(sysfd int) (transport.Addr, error) {
	_, addr, err := fetchAddr(unix.SYS_GETPEERNAME, sysfd, 0)
	return addr, err
}

func receiveFrom(sysfd int, p []byte) (int, transport.Addr, error) {
	raw := emptyRawAddr()
	n, _, errno := unix.Syscall6(unix.SYS_RECVFROM, uintptr(sysfd),
		uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), 0,
		uintptr(unsafe.Pointer(&raw.storage)), uintptr(unsafe.Pointer(&raw.size)))
	if errno != 0 {
		return 0, transport.Addr{}, errno
	}
	return int(n), raw.decode(), nil
}

func sendTo(sysfd int, p []byte, to transport.Addr) error {
	if !to.IP.IsValid() {
		return unix.Sendto(sysfd, p, 0, toSockaddr(to))
	}
	var raw rawAddr
	raw.encodeIP(to)
	_, _, errno := unix.Syscall6(unix.SYS_SENDTO, uintptr(sysfd),
		uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), 0,
		uintptr(unsafe.Pointer(&raw.storage)), uintptr(raw.size))
	if errno != 0 {
		return errno
	}
	return nil
}

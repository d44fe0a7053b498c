package bridge

// The layout of a frame is in RFC 9113, section 4.1.
const (
	frameHeaderSize = 9
	goAwayType      = 7
)

// A frames follows the HTTP/2 frames that are written to a connection, since net/http does not say
// when its GOAWAY has left.
type frames struct {
	header [frameHeaderSize]byte // of the latest frame
	filled int                   // how much of the next header has passed
	left   int                   // how much of the payload has not
}

// follow takes the next bytes, and reports whether a GOAWAY frame ends in them.
func (f *frames) follow(p []byte) (goAway bool) {
	for len(p) > 0 {
		if f.left > 0 {
			skipped := min(f.left, len(p))
			f.left -= skipped
			p = p[skipped:]
			if f.left == 0 && f.header[3] == goAwayType {
				goAway = true
			}
			continue
		}
		n := copy(f.header[f.filled:], p)
		f.filled += n
		p = p[n:]
		if f.filled == frameHeaderSize {
			f.filled = 0
			f.left = int(f.header[0])<<16 | int(f.header[1])<<8 | int(f.header[2])
		}
	}
	return goAway
}

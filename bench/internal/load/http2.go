package load

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

const (
	frameHeaderSize = 9
	headerTableSize = 4096    // HPACK's default
	window          = 1 << 30 // more than a run's replies, so that it is never renewed
)

// web2 is the protocol that repeats an Exchange in HTTP/2.
type web2 struct {
	fields     []hpack.HeaderField // of a request
	replyType  string
	out, reply template
	conns      []*conn2
}

// A conn2 is a connection's state. It has one stream at a time.
type conn2 struct {
	framer  *http2.Framer
	in, out bytes.Buffer // frames not yet read, and not yet sent
	encoder *hpack.Encoder
	block   bytes.Buffer // what encoder writes

	stream   uint32
	stamp    uint64
	answered bool // the stream's header has come, and is right
	body     []byte
}

func newWeb2(t Target) (*web2, error) {
	x := t.HTTP
	w := &web2{replyType: x.ReplyType, out: newTemplate(x.Body), reply: newTemplate(x.Reply)}
	w.fields = []hpack.HeaderField{
		{Name: ":method", Value: x.Method}, {Name: ":scheme", Value: "https"},
		{Name: ":authority", Value: t.Address}, {Name: ":path", Value: "/"},
		{Name: "user-agent", Value: "bench"}, {Name: "accept", Value: "*/*"},
	}
	if x.Body != "" {
		w.fields = append(w.fields,
			hpack.HeaderField{Name: "content-type", Value: x.BodyType},
			hpack.HeaderField{Name: "content-length", Value: strconv.Itoa(len(x.Body))})
	}
	for range t.Conns {
		c, err := newConn2()
		if err != nil {
			return nil, err
		}
		w.conns = append(w.conns, c)
	}
	return w, nil
}

// newConn2 queues the preface, which leaves with the first request.
func newConn2() (*conn2, error) {
	c := new(conn2)
	c.encoder = hpack.NewEncoder(&c.block)
	c.framer = http2.NewFramer(&c.out, &c.in)
	c.framer.ReadMetaHeaders = hpack.NewDecoder(headerTableSize, nil)
	c.framer.SetReuseFrames()
	c.out.WriteString(http2.ClientPreface)
	if err := c.framer.WriteSettings(); err != nil {
		return nil, err
	}
	return c, c.framer.WriteWindowUpdate(0, window)
}

func (w *web2) capacity() int { return len(w.conns) }

// request ignores errors, since it writes well-formed frames to memory.
func (w *web2) request(i int, stamp uint64) []byte {
	c := w.conns[i]
	c.stream = (c.stream + 1) | 1 // a client's streams are odd
	c.stamp = stamp
	c.answered = false
	c.body = c.body[:0]

	c.block.Reset()
	for _, field := range w.fields {
		_ = c.encoder.WriteField(field)
	}
	body := w.out.fill(stamp)
	_ = c.framer.WriteHeaders(http2.HeadersFrameParam{
		StreamID: c.stream, BlockFragment: c.block.Bytes(), EndHeaders: true, EndStream: len(body) == 0,
	})
	if len(body) > 0 {
		_ = c.framer.WriteData(c.stream, true, body)
	}
	return c.out.Next(c.out.Len())
}

func (w *web2) check(i int, data []byte) (complete bool, err error) {
	c := w.conns[i]
	c.in.Write(data)
	for startsWithFrame(c.in.Bytes()) {
		ended, err := w.readFrame(c)
		if err != nil {
			return false, fmt.Errorf("%w: %w", errWrongReply, err)
		}
		complete = complete || ended
	}
	return complete, nil
}

// startsWithFrame reports whether a whole frame has come, since a Framer cannot resume one.
func startsWithFrame(data []byte) bool {
	if len(data) < frameHeaderSize {
		return false
	}
	length := int(data[0])<<16 | int(data[1])<<8 | int(data[2])
	return len(data) >= frameHeaderSize+length
}

func (w *web2) readFrame(c *conn2) (ended bool, err error) {
	frame, err := c.framer.ReadFrame()
	if err != nil {
		return false, err
	}
	switch f := frame.(type) {
	case *http2.WindowUpdateFrame:
		return false, nil // one small body at a time never fills the server's window
	case *http2.SettingsFrame:
		if f.IsAck() {
			return false, nil
		}
		return false, c.framer.WriteSettingsAck()
	case *http2.MetaHeadersFrame:
		if f.StreamID == c.stream && !c.answered && !f.StreamEnded() {
			c.answered = true
			return false, w.checkHeader(f)
		}
	case *http2.DataFrame:
		if f.StreamID == c.stream && c.answered {
			c.body = append(c.body, f.Data()...)
			if want := w.reply.fill(c.stamp); f.StreamEnded() && !bytes.Equal(c.body, want) {
				return false, fmt.Errorf("want the body %q, not %q", want, c.body)
			}
			return f.StreamEnded(), nil
		}
	}
	return false, fmt.Errorf("on stream %d, want no %v", c.stream, frame.Header())
}

func (w *web2) checkHeader(f *http2.MetaHeadersFrame) error {
	var dated, rightType bool
	for _, field := range f.RegularFields() {
		switch field.Name {
		case "date":
			dated = true
		case "content-type":
			rightType = field.Value == w.replyType
		}
	}
	if f.PseudoValue("status") != "200" || !dated || !rightType {
		return errors.New("want status 200, a Date and Content-Type " + w.replyType)
	}
	return nil
}

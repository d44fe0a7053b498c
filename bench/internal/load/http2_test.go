package load

import (
	"bytes"
	"errors"
	"testing"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

type reply2 struct {
	stream             uint32
	status, kind, body string
}

func (r reply2) frames(t *testing.T) []byte {
	t.Helper()
	var block, frames bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	framer := http2.NewFramer(&frames, nil)
	err := errors.Join(
		encoder.WriteField(hpack.HeaderField{Name: ":status", Value: r.status}),
		encoder.WriteField(hpack.HeaderField{Name: "content-type", Value: r.kind}),
		encoder.WriteField(hpack.HeaderField{Name: "date", Value: "today"}),
		framer.WriteSettings(),
		framer.WriteHeaders(http2.HeadersFrameParam{StreamID: r.stream, BlockFragment: block.Bytes(), EndHeaders: true}),
		framer.WriteData(r.stream, true, []byte(r.body)))
	if err != nil {
		t.Fatal(err)
	}
	return frames.Bytes()
}

func TestHTTP2RepliesAreChecked(t *testing.T) {
	const body = "7000000000000000!"
	for reply, want := range map[reply2]error{
		{1, "200", "a/b", body}:                nil,
		{3, "200", "a/b", body}:                errWrongReply,
		{1, "503", "a/b", body}:                errWrongReply,
		{1, "200", "a/c", body}:                errWrongReply,
		{1, "200", "a/b", body[:5]}:            errWrongReply,
		{1, "200", "a/b", "6000000000000000!"}: errWrongReply,
	} {
		frames := reply.frames(t)
		for cut := range len(frames) {
			w, err := newWeb2(Target{Conns: 1, HTTP: &Exchange{Method: "GET", ReplyType: "a/b", Reply: Stamp + "!"}})
			if err != nil {
				t.Fatal(err)
			}
			w.request(0, 7)
			early, err := w.check(0, frames[:cut])
			complete := false
			if err == nil {
				complete, err = w.check(0, frames[cut:])
			}
			if early || complete != (want == nil) || !errors.Is(err, want) {
				t.Fatalf("%+v, cut at %d: got %v, then %v, %v; want %v", reply, cut, early, complete, err, want)
			}
		}
	}
}

package load

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// Stamp, once in each of an Exchange's bodies, is replaced by the request's number.
const Stamp = "################"

// An Exchange is an HTTP request for "/", and the reply that it must get with status 200.
type Exchange struct {
	Method           string
	BodyType, Body   string
	ReplyType, Reply string
}

// web is the protocol that repeats an Exchange in HTTP/1.1. Parsing a reply costs as much
// as serving it, so one is parsed only if its header differs from the last.
type web struct {
	replyType  string
	out, reply template
	header     []byte   // of the last reply that was parsed, and right
	stamps     []uint64 // by connection
	partial    [][]byte // by connection: a reply that is not yet whole
}

func newWeb(t Target) *web {
	x := t.HTTP
	request := fmt.Sprintf("%s / HTTP/1.1\r\nHost: %s\r\nUser-Agent: bench\r\nAccept: */*\r\n", x.Method, t.Address)
	if x.Body != "" {
		request += fmt.Sprintf("Content-Type: %s\r\nContent-Length: %d\r\n", x.BodyType, len(x.Body))
	}
	return &web{
		replyType: x.ReplyType, out: newTemplate(request + "\r\n" + x.Body), reply: newTemplate(x.Reply),
		stamps: make([]uint64, t.Conns), partial: make([][]byte, t.Conns),
	}
}

func (w *web) capacity() int { return len(w.stamps) }

func (w *web) request(i int, stamp uint64) []byte {
	w.stamps[i] = stamp
	return w.out.fill(stamp)
}

func (w *web) check(i int, data []byte) (complete bool, err error) {
	if len(w.partial[i]) > 0 {
		data = append(w.partial[i], data...)
	}
	want := w.reply.fill(w.stamps[i])
	body, sameHeader := bytes.CutPrefix(data, w.header)
	knownHeader := w.header != nil && sameHeader
	if knownHeader && bytes.HasPrefix(want, body) {
		complete = len(body) == len(want)
	} else {
		complete, err = w.parse(data, want)
	}
	if err != nil {
		return false, fmt.Errorf("%w: %w, in %q", errWrongReply, err, data)
	}
	w.partial[i] = w.partial[i][:0]
	if !complete {
		w.partial[i] = append(w.partial[i], data...)
	}
	return complete, nil
}

func (w *web) parse(data, want []byte) (complete bool, err error) {
	header, body, whole := bytes.Cut(data, []byte("\r\n\r\n"))
	if !whole {
		return false, nil
	}
	header = data[:len(header)+4]
	reply, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(header)), nil)
	if err != nil {
		return false, err
	}
	defer reply.Body.Close()
	rightContent := reply.ContentLength == int64(len(want)) && reply.Header.Get("Content-Type") == w.replyType
	switch {
	case reply.StatusCode != http.StatusOK || reply.Close:
		return false, errors.New("want status 200 on a connection that stays open")
	case !rightContent || reply.Header.Get("Date") == "":
		return false, fmt.Errorf("want a Date, Content-Length %d and Content-Type %s", len(want), w.replyType)
	case !bytes.HasPrefix(want, body):
		return false, fmt.Errorf("want the body %q", want)
	}
	w.header = append(w.header[:0], header...)
	return len(body) == len(want), nil
}

// A template is a message that may have a place for a stamp.
type template struct{ text, place []byte }

func newTemplate(text string) template {
	t := template{text: []byte(text)}
	if at := strings.Index(text, Stamp); at >= 0 {
		t.place = t.text[at : at+len(Stamp)]
	}
	return t
}

// fill returns the message, which is good until the next call.
func (t template) fill(stamp uint64) []byte {
	for i := range t.place {
		t.place[i] = "0123456789abcdef"[stamp>>(4*i)&15]
	}
	return t.text
}

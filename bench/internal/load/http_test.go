package load

import (
	"errors"
	"strings"
	"testing"
)

func TestHTTPRepliesAreChecked(t *testing.T) {
	const right = "HTTP/1.1 200 OK\r\nDate: today\r\nContent-Type: a/b\r\nContent-Length: 17\r\n\r\n7000000000000000!"
	for _, c := range []struct {
		name, old, changed string
		want               error
	}{
		{"the same", "", "", nil},
		{"another date", "today", "tomorrow", nil},
		{"status", "200 OK", "503 No", errWrongReply},
		{"type", "a/b", "a/c", errWrongReply},
		{"length", "17", "18", errWrongReply},
		{"no date", "Date", "Data", errWrongReply},
		{"closing", "OK\r\n", "OK\r\nConnection: close\r\n", errWrongReply},
		{"stale", "\n7", "\n6", errWrongReply},
		{"long", "!", "!!", errWrongReply},
	} {
		for cut := range len(right) - 1 {
			w := newWeb(Target{Conns: 1, HTTP: &Exchange{ReplyType: "a/b", Reply: Stamp + "!"}})
			w.request(0, 7)
			if complete, err := w.check(0, []byte(right)); !complete || err != nil {
				t.Fatalf("the first reply gave %v, %v", complete, err)
			}
			reply := []byte(strings.Replace(right, c.old, c.changed, 1))
			early, err := w.check(0, reply[:cut])
			complete := false
			if err == nil {
				complete, err = w.check(0, reply[cut:])
			}
			if early || complete != (c.want == nil) || !errors.Is(err, c.want) {
				t.Fatalf("%s, cut at %d: got %v, then %v, %v; want %v", c.name, cut, early, complete, err, c.want)
			}
		}
	}
}

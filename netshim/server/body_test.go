package server_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/timeshim"
)

// echoImpatiently answers with the body and its trailer, and gives each Read a second.
func echoImpatiently(w http.ResponseWriter, r *http.Request) {
	var body []byte
	var err error
	timeouts := 0
	for buf := make([]byte, 16<<10); (err == nil || errors.Is(err, hub.ErrTimeout)) && timeouts < 1000; {
		err = greenlet.Timeout(time.Second, func() error {
			n, err := r.Body.Read(buf)
			body = append(body, buf[:n]...)
			return err
		})
		if errors.Is(err, hub.ErrTimeout) {
			timeouts++
		}
	}
	fmt.Fprintf(w, "%s %s %v %v", body, r.Trailer.Get("Sum"), err, timeouts > 0)
}

func TestCancelledReadOfAChunkedBodyLosesNothing(t *testing.T) {
	const small = "3;x=y\r\nabc\r\n1\r\nd\r\n0A \r\n0123456789\r\n0\r\nSum: 14\r\n\r\n"
	type upload struct {
		pieces []string
		want   string
	}
	large := strings.Repeat("0123456789", 3000)
	uploads := []upload{
		{strings.Split(small, ""), "abcd0123456789 14"},
		{[]string{"7530\r\n" + large[:9000], large[9000:9100], large[9100:], "\r\n0\r\n", "\r\n"}, large + " "},
		{[]string{"1\r\na", "\r\n1;" + strings.Repeat("x", 4092) + "\r\n", "b", "\r\n0\r\n\r\n"}, "ab "},
	}
	for i := 1; i < len(small); i++ {
		uploads = append(uploads, upload{[]string{small[:i], small[i:]}, "abcd0123456789 14"})
	}
	simulate(t, func() *server.HTTP { return &server.HTTP{Handler: http.HandlerFunc(echoImpatiently)} }, func(c net.Conn) {
		in := bufio.NewReader(c)
		for _, u := range uploads {
			send(c, "POST / HTTP/1.1\r\n"+host+chunked+"\r\n")
			for _, piece := range u.pieces {
				must(0, timeshim.Sleep(2*time.Second))
				send(c, piece)
			}
			if got := readReply(in); got.text != u.want+" EOF true" {
				t.Errorf("%.40q: got %.80q, %v", u.pieces, got.text, got.err)
			}
		}
	})
}

func TestBrokenChunksFailWithoutWaitingForMore(t *testing.T) {
	for _, body := range []string{"zz\r\n", "0\n", "1\r\naXY", "\r\n", "11111111111111111\r\n", strings.Repeat("0", 5000)} {
		simulate(t, func() *server.HTTP {
			return &server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				err := greenlet.Timeout(5*time.Second, func() error { _, err := io.ReadAll(r.Body); return err })
				fmt.Fprint(w, err != nil && !errors.Is(err, hub.ErrTimeout))
			})}
		}, func(c net.Conn) {
			send(c, "POST / HTTP/1.1\r\n"+host+chunked+"\r\n"+body)
			got := readReply(bufio.NewReader(c))
			wantEqual(t, fmt.Sprintf("%.20q: failed, and closes", body), fmt.Sprint(got.text, " ", got.Close), "true true")
		})
	}
}

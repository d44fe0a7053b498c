package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
)

// encode writes a request as a Redis client would.
func encode(args ...string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "*%d\r\n", len(args))
	for _, arg := range args {
		fmt.Fprintf(&b, "$%d\r\n%s\r\n", len(arg), arg)
	}
	return b.String()
}

// parseAll returns the requests in source and the error that ends them.
func parseAll(source io.Reader) (requests [][]string, err error) {
	r := newRequestReader(source)
	for {
		args, err := r.next()
		if err != nil {
			return requests, err
		}
		var request []string
		for _, arg := range args {
			request = append(request, string(arg))
		}
		requests = append(requests, request)
	}
}

type parseCase struct {
	name, input string
	want        [][]string
	end         error
}

// smallCases also seed the fuzzer, which large inputs would slow down.
var smallCases = []parseCase{
	{"array", "*2\r\n$3\r\nGET\r\n$1\r\nk\r\n", [][]string{{"GET", "k"}}, io.EOF},
	{"binary and empty arguments", encode("\r\n\x00\xff", ""), [][]string{{"\r\n\x00\xff", ""}}, io.EOF},
	{"inline with other spaces", "GET a\u00a0b\u2003c\n", [][]string{{"GET", "a\u00a0b\u2003c"}}, io.EOF},
	{"inline", " SET  k\tv\r\nPING\n", [][]string{{"SET", "k", "v"}, {"PING"}}, io.EOF},
	{"empty requests", "\r\n\n*0\r\n*-1\r\n \r\nPING\r\n", [][]string{{"PING"}}, io.EOF},
	{"cut in a line", "PING\r\nPI", [][]string{{"PING"}}, io.EOF},
	{"cut in an argument", "*1\r\n$4\r\nPI", nil, io.EOF},
	{"no count", "*\r\n", nil, errArgCount},
	{"count is a word", "*x\r\n", nil, errArgCount},
	{"count over the limit", "*1025\r\n", nil, errArgCount},
	{"count wraps 64 bits", "*18446744073709551617\r\n", nil, errArgCount},
	{"blank for a length", "*1\r\n\r\n", nil, errArgLength},
	{"integer argument", "*1\r\n:1\r\n", nil, errArgLength},
	{"null argument", "*1\r\n$-1\r\n", nil, errArgLength},
	{"length over the limit", "*1\r\n$1048577\r\n", nil, errTooLarge},
	{"length wraps 32 bits", "*1\r\n$4294967297\r\na\r\n", nil, errTooLarge},
	{"lengths add up", "*2\r\n$1\r\na\r\n$1048576\r\n", nil, errTooLarge},
	{"wrong length", "PING\r\n*1\r\n$2\r\nPING\r\n", [][]string{{"PING"}}, errArgEnd},
}

func TestParse(t *testing.T) {
	largest, longest := strings.Repeat("v", maxRequest-1), strings.Repeat("w", bufferSize-2)
	most := make([]string, maxArgs)
	for _, c := range append([]parseCase{
		{"largest", encode("k", largest) + "PING\r\n", [][]string{{"k", largest}, {"PING"}}, io.EOF},
		{"most arguments", encode(most...), [][]string{most}, io.EOF},
		{"longest line", longest + "\r\n", [][]string{{longest}}, io.EOF},
		{"line over the limit", longest + "w\r\n", nil, errLongLine},
		{"words over the limit", strings.Repeat("w ", maxArgs+1) + "\r\n", nil, errArgCount},
	}, smallCases...) {
		t.Run(c.name, func(t *testing.T) {
			got, err := parseAll(strings.NewReader(c.input))
			if !reflect.DeepEqual(got, c.want) || !errors.Is(err, c.end) {
				t.Errorf("got %.40q, %v; want %.40q, %v", got, err, c.want, c.end)
			}
		})
	}
}

func TestParserTakesNoMemoryOnTrust(t *testing.T) {
	r := newRequestReader(strings.NewReader("*1\r\n$1000000\r\nabc"))
	if _, err := r.next(); !errors.Is(err, io.EOF) || cap(r.data) > 64 {
		t.Errorf("got %v with %d bytes held; want EOF with a few", err, cap(r.data))
	}
}

// FuzzParse checks that the way a stream is cut up makes no difference, that
// the limits hold, and that whatever is accepted survives a round trip.
func FuzzParse(f *testing.F) {
	for _, c := range smallCases {
		f.Add([]byte(c.input))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		requests, end := parseAll(bytes.NewReader(input))
		if _, bad := errors.AsType[protocolError](end); !bad && !errors.Is(end, io.EOF) {
			t.Fatalf("ended with %v", end)
		}
		trickled, trickledEnd := parseAll(iotest.OneByteReader(bytes.NewReader(input)))
		if !reflect.DeepEqual(trickled, requests) || !errors.Is(trickledEnd, end) {
			t.Fatalf("whole: %q, %v; byte by byte: %q, %v", requests, end, trickled, trickledEnd)
		}
		var encoded strings.Builder
		for _, args := range requests {
			if len(args) == 0 || len(args) > maxArgs || len(strings.Join(args, "")) > maxRequest {
				t.Fatalf("accepted %q", args)
			}
			encoded.WriteString(encode(args...))
		}
		again, end := parseAll(strings.NewReader(encoded.String()))
		if !reflect.DeepEqual(again, requests) || !errors.Is(end, io.EOF) {
			t.Fatalf("%q came back as %q, %v", requests, again, end)
		}
	})
}

func FuzzParseInt(f *testing.F) {
	for _, seed := range []string{
		"", "-", "0", "-0", "01", "+1", "-1", "1 ", "9223372036854775807", "9223372036854775808",
		"-9223372036854775808", "-9223372036854775809", "18446744073709551617",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseInt(text, 10, 64)
		valid := err == nil && strconv.FormatInt(want, 10) == text
		if got, ok := parseInt([]byte(text)); ok != valid || ok && got != want {
			t.Errorf("parseInt(%q) = %d, %v; want %d, %v", text, got, ok, want, valid)
		}
	})
}

// endless repeats a text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func BenchmarkParse(b *testing.B) {
	request := encode("SET", "key:000000000042", "value")
	r := newRequestReader(&endless{text: strings.Repeat(request, 100)})
	b.SetBytes(int64(len(request)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := r.next(); err != nil {
			b.Fatal(err)
		}
	}
}

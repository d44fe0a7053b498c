package h1

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"strconv"
)

const (
	crlf     = "\r\n"
	crlfSize = int64(len(crlf))
)

// chunks stands in front of the parser of a chunked body, which never recovers from a failed read.
// It does the waiting, and asks the parser only for what has arrived, so a cancelled Read loses
// nothing. It tracks the chunk sizes only for that purpose: the parser still checks every byte.
type chunks struct {
	c      *Conn
	parser io.Reader
	next   int64 // The distance from the parser to the next size line: the rest of the data, and its CRLF.
	err    error // The parser's last error.
}

func (k *chunks) Read(p []byte) (n int, err error) {
	if len(p) == 0 {
		return 0, k.err
	}
	for n == 0 && err == nil && k.err == nil {
		if k.next <= crlfSize {
			err = k.passSizeLine()
		} else {
			n, err = k.readData(p[:k.data(len(p))])
		}
	}
	if err == nil {
		err = k.err
	}
	return n, err
}

// passSizeLine takes the parser to the data of the next chunk, or to the end of the body.
func (k *chunks) passSizeLine() error {
	held, err := k.await(func(held []byte) bool {
		if int64(len(held)) < k.next {
			return false
		}
		if string(held[:k.next]) != crlf[:k.next] {
			return true // The parser will refuse it without reading on.
		}
		line := held[k.next:]
		wholeLine := bytes.IndexByte(line, '\n') >= 0
		return wholeLine && !lacksTrailer(line)
	})
	if err == nil {
		line := held[min(int(k.next), len(held)):]
		k.next = chunkSize(line) + crlfSize
		_, k.err = k.parser.Read(nil)
	}
	return err
}

// readData reads into p, which does not reach past the chunk.
func (k *chunks) readData(p []byte) (n int, err error) {
	c := k.c
	if c.in.Buffered() == 0 && len(p) > readSize { // A large read bypasses the small buffer.
		n, err = c.in.Read(p)
		if n > 0 {
			c.replay = p[:n]
			n, k.err = k.parser.Read(p[:n])
			k.next -= int64(n)
			return n, nil
		}
		if !errors.Is(err, io.EOF) {
			return 0, err
		}
	}
	held, err := k.await(func(held []byte) bool { return k.available(held) > 0 })
	if err != nil {
		return 0, err
	}
	size := min(len(p), max(k.available(held), 1))
	n, k.err = k.parser.Read(p[:size])
	taken := int64(len(held) - c.in.Buffered())
	if taken > k.next { // The parser has taken the next size line too.
		k.next = chunkSize(held[k.next:]) + crlfSize
	} else {
		k.next -= taken
	}
	return n, nil
}

// data returns how many of the next n bytes are data of this chunk.
func (k *chunks) data(n int) int { return int(min(int64(n), k.next-crlfSize)) }

// available returns how much data the parser can take from held without reading. After a chunk's last
// byte, the parser goes on to the next size line if that has arrived, and after the last size line it
// reads the trailer. So the last byte is kept back until the trailer has arrived too.
func (k *chunks) available(held []byte) int {
	n := k.data(len(held))
	if int64(len(held)) > k.next && lacksTrailer(held[k.next:]) {
		n--
	}
	return n
}

// await returns the buffered bytes once they are enough, or no more can be had.
func (k *chunks) await(enough func(held []byte) bool) (held []byte, err error) {
	in := k.c.in
	for {
		held, _ = in.Peek(in.Buffered())
		noMore := errors.Is(err, io.EOF) || errors.Is(err, bufio.ErrBufferFull)
		if enough(held) || noMore {
			return held, nil
		}
		if err != nil {
			return nil, err
		}
		_, err = in.Peek(len(held) + 1)
	}
}

// chunkSize returns the number that line begins with, or -1 for none.
func chunkSize(line []byte) int64 {
	rest := bytes.TrimLeft(line, "0123456789abcdefABCDEF")
	digits := line[:len(line)-len(rest)]
	size, err := strconv.ParseUint(string(digits), 16, 64)
	if err != nil {
		return -1
	}
	return int64(min(size, uint64(math.MaxInt64-crlfSize)))
}

// lacksTrailer reports whether b begins with the whole size line of the last chunk, and ends before the body does.
func lacksTrailer(b []byte) bool {
	line, _, whole := bytes.Cut(b, []byte("\n"))
	isLast := whole && chunkSize(line) == 0 && line[len(line)-1] == '\r'
	return isLast && !bytes.Contains(b, []byte(crlf+crlf))
}

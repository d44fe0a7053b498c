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
// nothing. It follows the sizes for that alone: the parser still judges every byte.
type chunks struct {
	c      *Conn
	parser io.Reader
	next   int64 // how far the next size line lies beyond the parser: the rest of the data, and its CRLF
	err    error // the parser's
}

func (k *chunks) Read(p []byte) (n int, err error) {
	for n == 0 && len(p) > 0 && err == nil && k.err == nil {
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
		line := held[k.next:]
		return string(held[:k.next]) != crlf[:k.next] || bytes.IndexByte(line, '\n') >= 0 && !lacksTrailer(line)
	})
	if err == nil {
		k.next = chunkSize(held[min(int(k.next), len(held)):]) + crlfSize
		_, k.err = k.parser.Read(nil)
	}
	return err
}

// readData reads into p, which does not reach past the chunk.
func (k *chunks) readData(p []byte) (n int, err error) {
	c := k.c
	if c.in.Buffered() == 0 && len(p) > readSize { // spares the trips through a small buffer
		n, err = c.in.Read(p)
		if n > 0 {
			c.replay = p[:n]
			n, k.err = k.parser.Read(p[:n])
			k.next -= int64(n)
			return n, nil
		} else if !errors.Is(err, io.EOF) {
			return 0, err
		}
	}
	held, err := k.await(func(held []byte) bool { return k.atHand(held) > 0 })
	if err != nil {
		return 0, err
	}
	n, k.err = k.parser.Read(p[:min(len(p), max(k.atHand(held), 1))])
	if taken := int64(len(held) - c.in.Buffered()); taken > k.next { // the next size line too
		k.next = chunkSize(held[k.next:]) + crlfSize
	} else {
		k.next -= taken
	}
	return n, nil
}

// data returns how many of the next n bytes are data of this chunk.
func (k *chunks) data(n int) int { return int(min(int64(n), k.next-crlfSize)) }

// atHand returns how much data the parser can take from held without reading. After a chunk's last
// byte it goes on to a size line that is there, and from the last of those into the trailer.
func (k *chunks) atHand(held []byte) int {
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
		if enough(held) || errors.Is(err, io.EOF) || errors.Is(err, bufio.ErrBufferFull) {
			return held, nil
		} else if err != nil {
			return nil, err
		}
		_, err = in.Peek(len(held) + 1)
	}
}

// chunkSize returns the number that line begins with, or -1 for none.
func chunkSize(line []byte) int64 {
	digits := line[:len(line)-len(bytes.TrimLeft(line, "0123456789abcdefABCDEF"))]
	size, err := strconv.ParseUint(string(digits), 16, 64)
	if err != nil {
		return -1
	}
	return int64(min(size, uint64(math.MaxInt64-crlfSize)))
}

// lacksTrailer reports whether b begins with the whole size line of the last chunk, and ends before the body does.
func lacksTrailer(b []byte) bool {
	line, _, whole := bytes.Cut(b, []byte("\n"))
	return whole && chunkSize(line) == 0 && line[len(line)-1] == '\r' && !bytes.Contains(b, []byte(crlf+crlf))
}

package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
)

const (
	maxArgs    = 1024
	maxRequest = 1 << 20  // bytes in the arguments of one request
	bufferSize = 16 << 10 // also the longest line, and so the longest inline request
)

// A protocolError means that the next request cannot be found in the stream.
type protocolError string

func (e protocolError) Error() string { return "Protocol error: " + string(e) }

const (
	errArgCount  protocolError = "expected a count of at most 1024 arguments"
	errArgLength protocolError = "expected '$' and a length"
	errArgEnd    protocolError = "expected CRLF after an argument"
	errTooLarge  protocolError = "request is larger than 1 MiB"
	errLongLine  protocolError = "line is longer than 16 KiB"
)

// A requestReader parses RESP requests. It needs no state machine for one that
// arrives in pieces: it just reads, and its greenlet waits for the rest.
type requestReader struct {
	in   *bufio.Reader
	args [][]byte // reused by every request
	data []byte   // likewise; holds the bytes of args
}

func newRequestReader(r io.Reader) *requestReader {
	return &requestReader{in: bufio.NewReaderSize(r, bufferSize)}
}

// next returns the arguments of the next request that has any. They are valid
// until the following call. The error is a protocolError or the source's own.
func (r *requestReader) next() ([][]byte, error) {
	if cap(r.data) > bufferSize {
		r.args = nil
		r.data = nil // an idle client does not keep its largest request
	}
	r.args = r.args[:0]
	r.data = r.data[:0]
	for len(r.args) == 0 {
		line, err := r.readLine()
		if err != nil {
			return nil, err
		}
		if len(line) > 0 && line[0] == '*' {
			err = r.readArray(line[1:])
		} else {
			err = r.splitInline(line)
		}
		if err != nil {
			return nil, err
		}
	}
	return r.args, nil
}

// splitInline takes a request as typed by hand: words on a line, unquoted.
func (r *requestReader) splitInline(line []byte) error {
	for word := range bytes.FieldsFuncSeq(line, isSpace) {
		if len(r.args) == maxArgs {
			return errArgCount
		}
		r.args = append(r.args, word)
	}
	return nil
}

// isSpace leaves out Unicode's other spaces, which may be part of a key or value.
func isSpace(c rune) bool {
	switch c {
	case ' ', '\t', '\n', '\v', '\f', '\r':
		return true
	}
	return false
}

func (r *requestReader) readArray(header []byte) error {
	count, ok := parseInt(header)
	if !ok || count > maxArgs {
		return errArgCount
	}
	for range count { // like Redis, skip an empty or null array
		line, err := r.readLine()
		if err != nil {
			return err
		}
		if len(line) == 0 || line[0] != '$' {
			return errArgLength
		}
		size, ok := parseInt(line[1:])
		if !ok || size < 0 {
			return errArgLength
		}
		if size > int64(maxRequest-len(r.data)) {
			return errTooLarge
		}
		if err := r.readArgument(int(size)); err != nil {
			return err
		}
	}
	return nil
}

// readArgument allocates as the bytes arrive, since the client may never send the size it announced.
func (r *requestReader) readArgument(size int) error {
	start := len(r.data)
	for missing := size + len("\r\n"); missing > 0; {
		chunk, err := r.in.Peek(min(missing, max(r.in.Buffered(), 1)))
		if err != nil {
			return err
		}
		r.data = append(r.data, chunk...)
		missing -= len(chunk)
		_, _ = r.in.Discard(len(chunk)) // cannot fail for buffered bytes
	}
	end := start + size
	if string(r.data[end:]) != "\r\n" {
		return errArgEnd
	}
	r.data = r.data[:end]
	r.args = append(r.args, r.data[start:end:end])
	return nil
}

// readLine returns a line without its LF or CRLF, valid until the next read.
func (r *requestReader) readLine() ([]byte, error) {
	line, err := r.in.ReadSlice('\n')
	if err != nil {
		if errors.Is(err, bufio.ErrBufferFull) {
			return nil, errLongLine
		}
		return nil, err
	}
	line = line[:len(line)-1]
	if last := len(line) - 1; last >= 0 && line[last] == '\r' {
		line = line[:last]
	}
	return line, nil
}

// parseInt accepts an int64 only in its shortest decimal form, as Redis does.
func parseInt(text []byte) (n int64, ok bool) {
	digits := text
	limit := uint64(math.MaxInt64)
	sign := int64(1)
	if len(text) > 0 && text[0] == '-' {
		digits = text[1:]
		limit++
		sign = -1
	}
	// Nineteen digits cannot overflow a uint64.
	if len(digits) == 0 || len(digits) > 19 {
		return 0, false
	}
	if digits[0] == '0' && len(text) > 1 { // a leading zero, or "-0"
		return 0, false
	}
	var size uint64
	for _, d := range digits {
		if d < '0' || d > '9' {
			return 0, false
		}
		size = size*10 + uint64(d-'0')
	}
	return sign * int64(size), size <= limit
}

// Kvtwin is the kv example with a goroutine for each client and a mutex round
// the map. It has only the commands that are measured, SET, GET and INCR, and
// no expiry, so it does a little less work than the example.
package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"log"
	"net"
	"slices"
	"strconv"
	"sync"
)

const maxLength = 1 << 20

var errProtocol = errors.New("malformed request")

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	log.Print("listening on ", listener.Addr())
	db := &store{values: map[string]*[]byte{}}
	for {
		conn, err := listener.Accept()
		if err != nil {
			log.Fatal(err)
		}
		go serve(conn, db)
	}
}

func serve(conn net.Conn, db *store) {
	defer conn.Close()
	in := bufio.NewReader(conn)
	var args [][]byte
	var out []byte
	for {
		var err error
		args, err = readRequest(in, args[:0])
		if err != nil {
			return
		}
		out = db.execute(out, args)
		if in.Buffered() > 0 {
			continue // one write answers a pipeline
		}
		if _, err := conn.Write(out); err != nil {
			return
		}
		out = out[:0]
	}
}

// readRequest reuses the memory of args and of its elements.
func readRequest(in *bufio.Reader, args [][]byte) ([][]byte, error) {
	count, err := readLength(in, '*')
	if err != nil {
		return nil, err
	}
	args = slices.Grow(args, count)[:count]
	for i := range args {
		n, err := readLength(in, '$')
		if err != nil {
			return nil, err
		}
		arg := slices.Grow(args[i][:0], n+2)[:n+2]
		if _, err := io.ReadFull(in, arg); err != nil {
			return nil, err
		}
		args[i] = arg[:n]
	}
	return args, nil
}

func readLength(in *bufio.Reader, kind byte) (int, error) {
	line, err := in.ReadSlice('\n')
	if err != nil {
		return 0, err
	}
	n, err := strconv.Atoi(string(bytes.TrimSpace(line[1:])))
	validLength := err == nil && 0 <= n && n <= maxLength
	if line[0] != kind || !validLength {
		return 0, errProtocol
	}
	return n, nil
}

type store struct {
	mu     sync.Mutex
	values map[string]*[]byte // pointers, so that an update allocates no key
}

// execute appends the reply to out.
func (s *store) execute(out []byte, args [][]byte) []byte {
	is := func(name string, count int) bool { return len(args) == count && bytes.EqualFold(args[0], []byte(name)) }
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case is("get", 2):
		value := s.values[string(args[1])]
		if value == nil {
			return append(out, "$-1\r\n"...)
		}
		out = appendNumber(out, '$', int64(len(*value)))
		out = append(out, *value...)
		return append(out, "\r\n"...)
	case is("set", 3):
		value := s.slot(args[1])
		*value = append((*value)[:0], args[2]...)
		return append(out, "+OK\r\n"...)
	case is("incr", 2):
		value := s.slot(args[1])
		n, err := strconv.ParseInt(string(*value), 10, 64)
		if err != nil {
			return append(out, "-ERR value is not an integer\r\n"...)
		}
		*value = strconv.AppendInt((*value)[:0], n+1, 10)
		return appendNumber(out, ':', n+1)
	}
	return append(out, "-ERR unknown command\r\n"...)
}

// slot finds a key's value, which starts as 0.
func (s *store) slot(key []byte) *[]byte {
	value := s.values[string(key)]
	if value == nil {
		value = new([]byte("0"))
		s.values[string(key)] = value
	}
	return value
}

func appendNumber(out []byte, kind byte, n int64) []byte {
	out = append(out, kind)
	out = strconv.AppendInt(out, n, 10)
	return append(out, "\r\n"...)
}

package main

import (
	"net"
	"regexp"
	"strconv"
)

const redisServer = "redis-server"

var redisReady = regexp.MustCompile(`Ready to accept connections`)

// serveRedis chooses the port, as Redis cannot. Should another process take it
// first, Redis never says that it is ready, and no load is sent.
func (s *stage) serveRedis(cores []int) (*server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().(*net.TCPAddr)
	listener.Close()
	program, err := s.launch(entrant{name: redisServer, program: redisServer}, cores,
		"--bind", "127.0.0.1", "--port", strconv.Itoa(address.Port), "--dir", s.programs.dir, "--save", "")
	if err != nil {
		return nil, err
	}
	if _, err := program.Await(redisReady); err != nil {
		return nil, err
	}
	return newServer(program, address.String())
}

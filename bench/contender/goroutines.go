package contender

import "net"

// goroutines is plain Go: package net, and unbuffered channels.
var goroutines = Contender{Name: Baseline, ServeEcho: serveGoroutines, PingPong: pingPongGoroutines}

func serveGoroutines(announce func(string)) error {
	listener, err := net.Listen("tcp", loopback)
	if err != nil {
		return err
	}
	defer listener.Close()
	announce(listener.Addr().String())
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go echo(conn)
	}
}

func pingPongGoroutines(rounds int) error {
	ping, pong := make(chan int), make(chan int)
	defer close(ping)
	go func() {
		for turn := range ping {
			pong <- turn
		}
	}()
	for turn := range rounds {
		ping <- turn
		if <-pong != turn {
			return errOutOfTurn
		}
	}
	return nil
}

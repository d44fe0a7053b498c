package contender

// goroutines is plain Go: unbuffered channels.
var goroutines = Contender{Name: Baseline, PingPong: pingPongGoroutines}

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

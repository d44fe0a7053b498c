package main

import (
	"fmt"
	"io"
	"net"
	"regexp"
	"strconv"
	"time"

	"github.com/greenhub/greenhub/bench/contender"
	"github.com/greenhub/greenhub/bench/internal/child"
	"github.com/greenhub/greenhub/bench/internal/report"
)

// kv has redis-benchmark send SET, INCR and GET in equal numbers over 50
// connections, with no pipelining. An operation is one command.
type kv struct{}

func (kv) name() string          { return "kv" }
func (kv) compared() report.Unit { return report.CPUPerOp }

func (kv) entrants() []entrant {
	const driver = "redis-benchmark"
	return []entrant{
		{name: contender.Baseline, program: "kvtwin", needs: driver},
		{name: "channel-baton", program: "kv-channel", args: []string{"-addr", "127.0.0.1:0"}, needs: driver},
		{name: "coroutine-baton", program: "kv-coroutine", args: []string{"-addr", "127.0.0.1:0"}, needs: driver},
		{name: redisServer, program: redisServer, needs: driver},
	}
}

var redisRate = regexp.MustCompile(`(?m)^"(?:SET|INCR|GET)","([\d.]+)"`)

func (kv) open(s *stage, who entrant) (sampler, error) {
	server, err := s.serveStore(who)
	if err != nil {
		return nil, err
	}
	// The tool runs for a count, not a time. At usual speeds this fills a round.
	count := max(500, int(s.duration/(40*time.Microsecond)))
	sent := 0
	return func() (report.Sample, error) {
		sample, err := server.charge(func(tally *Tally) error { return benchmarkRedis(s, server, count, tally) })
		if err != nil {
			return sample, err
		}
		sent += count
		return sample, checkStore(server.address, sent)
	}, nil
}

func (s *stage) serveStore(who entrant) (*server, error) {
	if who.program == redisServer {
		return s.serveRedis(s.server)
	}
	return s.serve(who)
}

func benchmarkRedis(s *stage, server *server, count int, tally *Tally) error {
	host, port, err := net.SplitHostPort(server.address)
	if err != nil {
		return err
	}
	tool, err := child.Launch(s.ctx, s.load,
		"redis-benchmark", "-h", host, "-p", port, "-c", "50", "-n", strconv.Itoa(count), "-t", "set,incr,get", "--csv")
	if err != nil {
		return err
	}
	out, err := tool.Wait()
	if err != nil {
		return err
	}
	tally.LoadCPU = tool.TotalCPUTime() // with its start, so the share can pass 100%
	rates := redisRate.FindAllStringSubmatch(out, -1)
	if len(rates) != 3 {
		return fmt.Errorf("want three rates from redis-benchmark, which said:\n%s", out)
	}
	for _, match := range rates {
		rate, err := strconv.ParseFloat(match[1], 64)
		if err != nil {
			return err
		}
		tally.Ops += count
		tally.Wall += time.Duration(float64(count) / rate * float64(time.Second))
	}
	return nil
}

// checkStore checks the values, since redis-benchmark only stops at an error reply. Every
// INCR must have counted, and the three bytes of SET must be there.
func checkStore(address string, increments int) error {
	conn, err := net.DialTimeout("tcp", address, 20*time.Second)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(20 * time.Second)); err != nil {
		return err
	}
	count := strconv.Itoa(increments)
	want := fmt.Sprintf("$%d\r\n%s\r\n$3\r\n", len(count), count)
	for _, key := range []string{"counter:__rand_int__", "key:__rand_int__"} {
		if _, err := fmt.Fprintf(conn, "*2\r\n$3\r\nGET\r\n$%d\r\n%s\r\n", len(key), key); err != nil {
			return err
		}
	}
	got := make([]byte, len(want))
	if n, err := io.ReadFull(conn, got); string(got[:n]) != want {
		return fmt.Errorf("the store answers %q (%v), want %q", got[:n], err, want) //nolint:errorlint // err may be nil
	}
	return nil
}

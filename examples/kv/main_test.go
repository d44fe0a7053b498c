package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/greenhub/greenhub/internal/testkit"
)

// With this variable set, the test binary is the kv program.
const asProgram = "KV_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	goleak.VerifyTestMain(m)
}

func TestRealRedisClients(t *testing.T) {
	testkit.Slow(t, "runs redis-benchmark")
	benchmark, cli := testkit.NeedProgram(t, "redis-benchmark"), testkit.NeedProgram(t, "redis-cli")
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()

	server := exec.CommandContext(ctx, os.Args[0], "-addr", "127.0.0.1:0")
	server.Env = append(os.Environ(), asProgram+"=1")
	stderr, err := server.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // after a failure, which cancels ctx
	logged := bufio.NewReader(stderr)
	banner, _ := logged.ReadString('\n')
	_, address, _ := strings.Cut(strings.TrimSpace(banner), "listening on ")
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		t.Fatalf("the server began with %q", banner)
	}
	redis := func(program, args string) string {
		t.Helper()
		all := append([]string{"-h", host, "-p", port}, strings.Fields(args)...)
		out, err := exec.CommandContext(ctx, program, all...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s %s: %v\n%s", program, args, err, out)
		}
		return strings.TrimSpace(string(out))
	}

	redis(benchmark, "-q -n 100000 -c 50 INCR hits")
	if got := redis(cli, "GET hits"); got != "100000" {
		t.Errorf("100,000 INCRs over 50 connections left %q", got)
	}
	redis(benchmark, "-q -n 4000 -c 5 -P 16 -t ping,set,get,lpush")
	if got := redis(cli, "BLPOP mylist 1"); !strings.HasPrefix(got, "mylist\n") {
		t.Errorf("BLPOP after pipelined LPUSHes gave %q", got)
	}

	// An interrupt ends the server quietly, even with a client blocked for ever.
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	blocked := peer{t, conn}
	blocked.send("PING\r\nBLPOP never 0\r\n")
	blocked.expect("+PONG\r\n")
	if err := server.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	rest, _ := io.ReadAll(logged)
	if err := server.Wait(); err != nil || len(rest) > 0 {
		t.Errorf("the server ended with %v and logged %q", err, rest)
	}
}

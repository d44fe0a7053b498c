//go:build linux

package compat

import (
	"crypto/rand"
	"testing"

	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/testkit/servers"
)

func TestRedisClient(t *testing.T) { testClient(t, "(Redis|HTTP)", startRedis(t), 6) }

func TestPostgresClient(t *testing.T) { testClient(t, "Postgres", servers.Postgres(t), 6) }

func TestGRPC(t *testing.T) {
	testkit.Slow(t, "compiles grpc-go")
	buildGreenhub(t).test(t, "rpc", nil, isolation(t), "-tags=patched").require(t, 6)
}

func TestConfiguredHTTP2(t *testing.T) {
	testkit.Slow(t, "compiles the patched standard library")
	buildGreenhub(t).test(t, "h2", nil, isolation(t), "-tags=patched").require(t, 1)
}

// testClient runs the tests in ./clients whose names have that prefix.
func testClient(t *testing.T, prefix, url string, passes int) {
	t.Helper()
	env := []string{"COMPAT_SERVER=" + url}
	buildGreenhub(t).test(t, "clients", env, "-tags=patched", "-run=^Test"+prefix).require(t, passes)
}

func startRedis(t *testing.T) (url string) {
	t.Helper()
	program, password := testkit.NeedProgram(t, "redis-server"), rand.Text()
	address := servers.NewHome(t).Serve(t, "ready to accept connections", func(port string) []string {
		return []string{program, "--bind", servers.Loopback, "--port", port, "--requirepass", password, "--save", ""}
	})
	return "redis://:" + password + "@" + address
}

//go:build linux

package compat

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/greenhub/greenhub/internal/testkit"
)

// Both servers log these words.
const readyForClients = "ready to accept connections"

func TestRedisClient(t *testing.T) { testClient(t, "(Redis|HTTP)", startRedis(t), 6) }

func TestPostgresClient(t *testing.T) { testClient(t, "Postgres", startPostgres(t), 6) }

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
	address := newServerHome(t).serve(t, readyForClients, func(port string) []string {
		return []string{program, "--bind", loopback, "--port", port, "--requirepass", password, "--save", ""}
	})
	return "redis://:" + password + "@" + address
}

func startPostgres(t *testing.T) (url string) {
	t.Helper()
	initdb, postgres := postgresProgram(t, "initdb"), postgresProgram(t, "postgres")
	home, password := newServerHome(t), rand.Text()
	check(t, os.WriteFile(filepath.Join(home.dir, "password"), []byte(password), 0o644))
	create := home.command(t, initdb, "-D", "data", "--username=compat", "--pwfile=password",
		"--auth=password", "--locale=C", "--encoding=UTF8", "--no-sync")
	if output, err := create.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", create, err, output)
	}
	address := home.serve(t, readyForClients, func(port string) []string {
		return []string{postgres, "-D", "data", "-h", loopback, "-p", port, "-c", "unix_socket_directories=", "-c", "fsync=off"}
	})
	return "postgres://compat:" + password + "@" + address + "/postgres?sslmode=disable"
}

// postgresProgram also looks where Debian keeps the server, which is off PATH.
func postgresProgram(t *testing.T, name string) string {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name); len(found) > 0 {
			return found[len(found)-1]
		}
	}
	return testkit.NeedProgram(t, name)
}

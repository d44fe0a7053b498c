//go:build linux

package servers

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/greenhub/greenhub/internal/testkit"
)

// Postgres starts an empty PostgreSQL, and returns its URL.
func Postgres(t *testing.T) (url string) {
	t.Helper()
	initdb, postgres := postgresProgram(t, "initdb"), postgresProgram(t, "postgres")
	home, password := NewHome(t), rand.Text()
	check(t, os.WriteFile(filepath.Join(home.Dir, "password"), []byte(password), 0o644))
	create := home.command(t, initdb, "-D", "data", "--username=test", "--pwfile=password",
		"--auth=password", "--locale=C", "--encoding=UTF8", "--no-sync")
	if output, err := create.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", create, err, output)
	}
	address := home.Serve(t, "ready to accept connections", func(port string) []string {
		return []string{postgres, "-D", "data", "-h", Loopback, "-p", port, "-c", "unix_socket_directories=", "-c", "fsync=off"}
	})
	return "postgres://test:" + password + "@" + address + "/postgres?sslmode=disable"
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

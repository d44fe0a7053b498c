//go:build linux

package compat

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/greenhub/greenhub/compat/internal/host"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/testkit/servers"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
)

const uploadSize = 2 << 20 // over 1 MiB, so that curl sends Expect

// describer answers with the protocol, the request's number on its connection and the
// size of its body. A flush makes every second answer chunked.
func describer() http.Handler {
	requests := map[string]int{}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, err := io.Copy(io.Discard, r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		requests[r.RemoteAddr]++
		if requests[r.RemoteAddr]%2 == 0 {
			w.(http.Flusher).Flush()
		}
		fmt.Fprintln(w, r.Proto, requests[r.RemoteAddr], size)
	})
}

func TestCurl(t *testing.T) {
	curl, certificate := testkit.NeedProgram(t, "curl"), host.Certificate()
	authority := filepath.Join(t.TempDir(), "authority.pem")
	check(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Leaf.Raw}), 0o600))
	for _, c := range []struct{ scheme, flag, protocol string }{
		{"http", "--http1.1", "HTTP/1.1"},
		{"https", "--http1.1", "HTTP/1.1"},
		{"https", "--http2", "HTTP/2.0"},
	} {
		t.Run(c.scheme+c.flag, func(t *testing.T) {
			srv := &server.HTTP{Handler: describer()}
			if c.scheme == "https" {
				srv.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}}
			}
			url := c.scheme + "://" + host.Serve(t, srv, netshim.Listen)
			cmd := exec.CommandContext(t.Context(), curl, "--disable", "--silent", "--show-error", "--noproxy", "*",
				"--max-time", "30", "--expect100-timeout", "60", "--cacert", authority, c.flag, "--data-binary", "@-", url, url, url)
			cmd.Stdin = strings.NewReader(strings.Repeat("x", uploadSize))
			output, err := cmd.CombinedOutput()
			want := fmt.Sprintf("%s 1 %d\n%[1]s 2 %[2]d\n%[1]s 3 %[2]d\n", c.protocol, uploadSize)
			if err != nil || string(output) != want {
				t.Errorf("got %q, %v; want %q", output, err, want)
			}
		})
	}
}

const nginxConfig = `
daemon off;
pid nginx.pid;
error_log stderr notice;
events {}
http {
	access_log off;
	client_max_body_size 0;
	client_body_temp_path body;
	proxy_temp_path proxy;
	fastcgi_temp_path fastcgi;
	uwsgi_temp_path uwsgi;
	scgi_temp_path scgi;
	upstream greenhub { server %s; keepalive 1; }
	server {
		listen %s:%s;
		location / {
			proxy_pass http://greenhub;
			proxy_http_version 1.1;
			proxy_set_header Connection "";
		}
	}
}`

// Each client has a connection of its own to nginx, which keeps one to the server.
func TestNginxKeepsItsConnection(t *testing.T) {
	nginx := "/usr/sbin/nginx" // Debian keeps it off most users' PATH
	if _, err := os.Stat(nginx); err != nil {
		nginx = testkit.NeedProgram(t, "nginx")
	}
	upstream := host.Serve(t, &server.HTTP{Handler: describer()}, netshim.Listen)
	home := servers.NewHome(t)
	front := site("http://" + home.Serve(t, "start worker processes", func(port string) []string {
		check(t, os.WriteFile(filepath.Join(home.Dir, "nginx.conf"), fmt.Appendf(nil, nginxConfig, upstream, servers.Loopback, port), 0o644))
		return []string{nginx, "-e", "stderr", "-p", home.Dir, "-c", "nginx.conf"}
	}))
	for i, size := range []int{0, 0, 1, uploadSize, uploadSize, 0} {
		front.expect(t, "POST", "/", strings.Repeat("x", size), fmt.Sprint("200 HTTP/1.1 ", i+1, size))
	}
}

package server_test

import (
	"bufio"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/testkit/testcert"
	"github.com/greenhub/greenhub/netshim/server"
)

// runProgram returns the output of a program that must succeed.
func runProgram(t *testing.T, input, program string, args ...string) (output string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), ample)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	var err error
	offHub(func() { err = cmd.Run() })
	if err != nil {
		t.Errorf("%v: %v\n%s", cmd, err, &stderr)
	}
	return stdout.String()
}

func certificateFile(t *testing.T, der []byte) string {
	path := filepath.Join(t.TempDir(), "cert.pem")
	must(0, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	return path
}

func TestCurl(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the curl of Windows has no HTTP/2, and wants a revocation list for the certificate")
	}
	curl := testkit.NeedProgram(t, "curl")
	serverTLS, clientTLS := testcert.New(t)
	trusted := certificateFile(t, serverTLS.Certificates[0].Certificate[0])
	upload := strings.Repeat("0123456789", 10_000)
	testkit.Run(t, func(t *testing.T) {
		s := startSite(listen(), serverTLS, clientTLS, func(w http.ResponseWriter, r *http.Request) {
			body := must(io.ReadAll(r.Body))
			send(w, r.Proto+" ")
			w.(http.Flusher).Flush()
			must(w.Write(body))
		})
		defer s.stop(t)
		for _, version := range [][2]string{{"--http1.1", "HTTP/1.1"}, {"--http2", "HTTP/2.0"}} {
			got := runProgram(t, upload, curl, "-q", "-sS", "--noproxy", "*", "--cacert", trusted, version[0],
				"-H", "Expect: 100-continue", "--data-binary", "@-", s.url)
			if got != version[1]+" "+upload {
				t.Errorf("curl %s printed %d bytes, starting %.40q", version[0], len(got), got)
			}
		}
	})
}

func TestOpenSSL(t *testing.T) {
	openssl := testkit.NeedProgram(t, "openssl")
	serverTLS, _ := testcert.New(t)
	trusted := certificateFile(t, serverTLS.Certificates[0].Certificate[0])
	testkit.Run(t, func(t *testing.T) {
		addr, _ := serve(&server.Stream{TLSConfig: serverTLS, Handler: func(c net.Conn) error {
			_, err := fmt.Fprint(c, "got ", must(bufio.NewReader(c).ReadString('\n')))
			return err
		}})
		dial(t, addr) // a silent client, ahead in the queue
		for _, version := range []string{"-tls1_2", "-tls1_3"} {
			got := runProgram(t, "hello\n", openssl, "s_client", "-quiet", version, "-CAfile", trusted, "-verify_return_error", "-connect", addr)
			wantEqual(t, "openssl "+version, got, "got hello\n")
		}
	})
}

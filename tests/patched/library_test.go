//go:build linux

package patched

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"io"
	"net/http"
	"net/http/httptest"
	"net/rpc"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
)

// stuckServer answers / at once, /body with a header and nothing more, and the rest never.
func stuckServer(t *testing.T, http2 bool) *httptest.Server {
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/body" {
			check(http.NewResponseController(w).Flush())
		}
		_, _ = io.Copy(io.Discard, r.Body)
		if r.URL.Path != "/" {
			<-r.Context().Done()
		}
	}))
	s.EnableHTTP2 = http2
	s.StartTLS()
	return s
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func download(client *http.Client, url string) error {
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.ReadAll(response.Body)
	return err
}

func TestKillAndTimeoutEndAnyClientsRequest(t *testing.T) {
	green(t, func() {
		for _, http2 := range []bool{false, true} {
			s := stuckServer(t, http2)
			check(download(s.Client(), s.URL))
			endsByCancellation(t, func() error { return download(s.Client(), s.URL+"/header") })
			endsByCancellation(t, func() error { return download(s.Client(), s.URL+"/body") })
			endsByCancellation(t, func() error {
				silent, _ := io.Pipe()
				_, err := s.Client().Post(s.URL+"/upload", "", silent) //nolint:bodyclose // it fails
				return err
			})
			matches(t, download(s.Client(), s.URL), nil)
			s.Close()
		}
		foreign := &http.Client{Transport: roundTripFunc(func(r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, r.Context().Err()
		})}
		endsByCancellation(t, func() error { return download(foreign, "http://greenhub.test") })
	})
}

func TestBodyOutlivesTheTimeoutOfItsRequest(t *testing.T) {
	green(t, func() {
		proceed := make(chan struct{})
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			check(http.NewResponseController(w).Flush())
			<-proceed
			must(io.WriteString(w, "late"))
		}))
		defer s.Close()
		request := must(http.NewRequest(http.MethodGet, s.URL, nil))
		var response *http.Response
		check(greenlet.Timeout(time.Hour, func() (err error) { response, err = s.Client().Do(request); return err })) //nolint:bodyclose // below
		defer response.Body.Close()
		close(proceed)
		equal(t, "body", string(must(io.ReadAll(response.Body))), "late")
		equal(t, "request", response.Request, request)
	})
}

// idleDriver makes connections that do nothing.
type idleDriver struct {
	driver.Conn
}

func (d idleDriver) Connect(context.Context) (driver.Conn, error) { return d, nil }
func (idleDriver) Driver() driver.Driver                          { return nil }
func (idleDriver) Close() error                                   { return nil }

func TestKillAndTimeoutEndTheWaitForADatabaseConnection(t *testing.T) {
	green(t, func() {
		db := sql.OpenDB(idleDriver{})
		defer db.Close()
		db.SetMaxOpenConns(1)
		only := must(db.Conn(t.Context()))
		endsByCancellation(t, db.Ping)
		check(only.Close())
		matches(t, db.Ping(), nil)
	})
}

type Echo struct{}

func (Echo) Do(n int, reply *int) error { *reply = n; return nil }

func TestOneCallersTimeoutSparesASharedConnection(t *testing.T) {
	green(t, func() {
		near, far := connected(t)
		s, client := rpc.NewServer(), rpc.NewClient(near)
		check(s.Register(Echo{}))
		go s.ServeConn(far)
		defer client.Close()
		reply := 0
		expired, err := greenlet.MoveOnAfter(0, func() error {
			<-greenlet.Context().Done()
			return client.Call("Echo.Do", 1, &reply)
		})
		equal(t, "a call that succeeded was cut short", expired || err != nil, false)
		matches(t, client.Call("Echo.Do", 2, &reply), nil)
		equal(t, "reply", reply, 2)
	})
}

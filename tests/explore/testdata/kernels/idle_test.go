package kernels

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

// Each of these leaves something running that is no leak.

var jobs = make(chan func())

func TestIdleWorker(*testing.T) {
	go func() {
		for job := range jobs {
			job()
		}
	}()
	jobs <- func() {}
}

func TestIdleAcceptLoop(*testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() {
		for {
			must(listener.Accept()).Close()
		}
	}()
}

func TestIdleConnection(*testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	response := must(http.Get(server.URL))
	must(io.ReadAll(response.Body))
	response.Body.Close()
}

type noDatabase struct{}

func (noDatabase) Connect(context.Context) (driver.Conn, error) { return nil, errors.ErrUnsupported }
func (noDatabase) Driver() driver.Driver                        { return nil }

func TestIdleDatabase(*testing.T) { sql.OpenDB(noDatabase{}) }

func TestIdleTicker(*testing.T) {
	stop := make(chan struct{})
	ticker := time.NewTicker(time.Second)
	go func() {
		for {
			select {
			case <-ticker.C:
			case <-stop:
				return
			}
		}
	}()
}

func TestIdlePoller(*testing.T) {
	go func() {
		for {
			time.Sleep(time.Second)
		}
	}()
}

// This keeps a run busy for as long as that lets it.
func TestBusyTicker(*testing.T) {
	go func() {
		for range time.Tick(time.Microsecond) {
		}
	}()
}

package kernels

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// One Read is taken to give a whole message.
func shortRead(t *testing.T, fixed bool) {
	const message = "a whole message"
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	client := must(net.Dial("tcp", listener.Addr().String()))
	defer client.Close()
	server := must(listener.Accept())
	defer server.Close()
	must(io.WriteString(server, message))
	buffer := make([]byte, len(message))
	if fixed {
		must(io.ReadFull(client, buffer))
	} else {
		must(client.Read(buffer))
	}
	if string(buffer) != message {
		t.Errorf("read %q", buffer)
	}
}

func TestBugShortRead(t *testing.T)   { shortRead(t, buggy) }
func TestFixedShortRead(t *testing.T) { shortRead(t, fixed) }

// The bug is abandonedSender's, and a server that has just started is no part of it.
func bystander(t *testing.T, fixed bool) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	abandonedSender(t, fixed)
}

func TestBugBystander(t *testing.T)   { bystander(t, buggy) }
func TestFixedBystander(t *testing.T) { bystander(t, fixed) }

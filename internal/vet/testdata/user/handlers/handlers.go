// Package handlers has the ways in which a server comes by its handlers.
package handlers

import (
	"net"
	"net/http"

	"github.com/greenhub/greenhub/netshim/server"
)

var ch chan int

var echo = server.Stream{Handler: func(net.Conn) error { <-ch; return nil }} // want `the value of Handler`

type app struct{}

func (app) ServeHTTP(http.ResponseWriter, *http.Request) { <-ch } // want `app.ServeHTTP`
func (app) index(http.ResponseWriter, *http.Request)     { <-ch } // want `app.index`
func admin(http.ResponseWriter, *http.Request)           { <-ch } // want `admin`
func converted(http.ResponseWriter, *http.Request)       { <-ch } // want `server.Handler → converted`
func plain(http.ResponseWriter, *http.Request)           { <-ch }

func logged(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { next.ServeHTTP(w, r) })
}

func addAdmin(mux *http.ServeMux) { mux.HandleFunc("/admin", admin) }

func routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", app{}.index)
	mux.Handle("/app/", http.StripPrefix("/app", &app{}))
	mux.Handle("/slow", http.TimeoutHandler(http.HandlerFunc(plain), 1, "")) // want `http.TimeoutHandler stalls the hub, and runs its handler outside it; use server.Timeout`
	addAdmin(mux)
	return logged(mux)
}

func servers() {
	var d server.Datagram
	d.Handler = func(net.PacketConn, []byte, net.Addr) error { <-ch; return nil } // want `the value of Handler`
	_ = server.HTTP{Handler: routes(), Configure: func(*http.Server) {}}

	other := http.NewServeMux()
	other.HandleFunc("/", plain)
	_ = http.Server{Handler: logged(other)}
}

func bridge() http.Handler { return server.Handler(http.HandlerFunc(converted)) }

func limited() http.Handler {
	return server.Timeout(1, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-ch })) // want `server.Timeout`
}

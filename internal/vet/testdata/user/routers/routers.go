// Package routers has handlers under routers that the analyser does not know by name.
package routers

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httputil"
	"sync"

	"example.com/dependency/web"
	"example.com/user/store"
	"github.com/greenhub/greenhub/netshim/server"
)

type (
	writer  = http.ResponseWriter
	request = *http.Request
)

var ch chan int

func engine() {
	e := web.New()
	e.GET("/", func(*web.Context) { <-ch }) // want `channel receive`
	api := e.Group("/api")
	api.GET("/", func(*web.Context) { <-ch }) // want `channel receive`
	addUsers(api.Group("/users"))
	e.OnStart(func() { <-ch })
	_ = server.HTTP{Handler: e.Handler()}

	other := web.New()
	other.GET("/", func(*web.Context) { <-ch })
	_ = http.Server{Handler: other}
}

func addUsers(r *web.Routes) {
	r.GET("/", func(*web.Context) { <-ch }) // want `channel receive`
}

func throttle(next http.Handler) http.Handler {
	<-ch // at set-up
	return http.HandlerFunc(func(w writer, r request) {
		<-ch // want `channel receive`
		next.ServeHTTP(w, r)
	})
}

func router() http.Handler {
	r := web.NewRouter()
	r.Use(throttle)
	r.With().Get("/", func(writer, request) { <-ch }) // want `channel receive`
	r.Route("/a", func(r web.Router) {
		<-ch                                       // at set-up
		r.Get("/", func(writer, request) { <-ch }) // want `channel receive`
	})
	mounted := web.NewRouter()
	mounted.Get("/", func(writer, request) { <-ch }) // want `channel receive`
	r.Mount("/b", mounted)
	r.Mount("/c", httputil.NewSingleHostReverseProxy(nil)) // want `httputil.ReverseProxy stalls the hub; use the patched build`
	return r
}

var _ = server.HTTP{Handler: router()}

func defaultMux() {
	http.HandleFunc("/", func(writer, request) { <-ch }) // want `server.Handler\)`
	server.Handler(nil)
}

type homeMade struct{ routes map[string]http.HandlerFunc }

func (h *homeMade) add(path string, fn http.HandlerFunc) { h.routes[path] = fn }
func (h *homeMade) ServeHTTP(w writer, r request)        { h.dispatch(w, r) }
func (h *homeMade) dispatch(w writer, r request)         { h.routes[r.URL.Path](w, r) }

func (h *homeMade) addAll(proxy *httputil.ReverseProxy) {
	h.add("/", func(writer, request) { <-ch })                      // want `channel receive`
	h.add("/", func(w writer, r request) { proxy.ServeHTTP(w, r) }) // want `httputil.ReverseProxy`
}

func serveHomeMade() {
	h := new(homeMade)
	h.addAll(nil)
	_ = server.HTTP{Handler: h}
}

func elsewhere() {
	mux := http.NewServeMux()
	store.Register(mux)
	_ = server.HTTP{Handler: mux} // want `store.Register's routes → Load`
}

func locks(next http.Handler) {
	var mu sync.Mutex
	e := web.New()
	_ = server.HTTP{Handler: e}
	e.GET("/", func(c *web.Context) {
		mu.Lock()
		c.Status(200)
		c.Writer.Header().Set("a", "b")
		mu.Unlock()
		c.Render(nil)

		mu.Lock()
		c.Render(nil) // want `mu is held while web.Context.Render parks`
		mu.Unlock()
		mu.Lock()
		c.Writer.Write(nil) // want `mu is held while c.Writer.Write parks`
		mu.Unlock()
		mu.Lock()
		fmt.Fprint(c.Writer) // want `mu is held while fmt.Fprint parks`
		mu.Unlock()
		mu.Lock()
		json.NewEncoder(c.Writer).Encode(1) // want `mu is held while .*Encode parks`
		mu.Unlock()
		mu.Lock()
		c.Writer.(http.Flusher).Flush() // want `mu is held while .*Flush parks`
		mu.Unlock()
		mu.Lock()
		next.ServeHTTP(c.Writer, c.Request) // want `mu is held while next.ServeHTTP parks`
		mu.Unlock()
	})
}

func libraryMiddleware(h http.HandlerFunc) {
	used, with, shed, native := web.NewRouter(), web.NewRouter(), web.NewRouter(), web.NewRouter()
	used.Use(web.Throttle(1))
	with.With(web.Throttle(1)).Get("/", h)
	shed.Use(web.Shed(ch))
	native.Use(web.Throttle(1))
	_ = server.HTTP{Handler: used}               // want `web.Throttle's middleware: .* a select without default`
	_ = server.HTTP{Handler: with}               // want `web.Throttle's middleware`
	_ = server.HTTP{Handler: web.Throttle(1)(h)} // want `web.Throttle's middleware`
	_ = server.HTTP{Handler: shed}
	_ = http.Server{Handler: native}
}

// Package web has routers in the two usual shapes.
package web

import "net/http"

// A Router takes net/http's handlers.
type Router interface {
	http.Handler
	Get(string, http.HandlerFunc)
	Mount(string, http.Handler)
	Use(...func(http.Handler) http.Handler)
	With(...func(http.Handler) http.Handler) Router
	Route(string, func(Router))
}

func NewRouter() Router { return nil }

// An Engine takes handlers of its own kind.
type Engine struct{ Routes }

func New() *Engine                                           { return nil }
func (*Engine) ServeHTTP(http.ResponseWriter, *http.Request) {}
func (*Engine) Handler() http.Handler                        { return nil }
func (*Engine) OnStart(func())                               {}

type Routes struct{}

func (*Routes) GET(string, ...func(*Context)) {}
func (*Routes) Group(string) *Routes          { return nil }

type Context struct {
	Request *http.Request
	Writer  http.ResponseWriter
}

func (c *Context) Status(code int) { c.Writer.WriteHeader(code) }

func (c *Context) Render(r interface{ Render(http.ResponseWriter) }) { r.Render(c.Writer) }

// Throttle waits only under load.
func Throttle(limit int) func(http.Handler) http.Handler { return throttle(make(chan int, limit)) }

func throttle(slots chan int) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		serve := func(w http.ResponseWriter, r *http.Request) {
			if len(slots) == cap(slots) {
				select {
				case slots <- 1:
				case <-r.Context().Done():
				}
			}
			next.ServeHTTP(w, r)
		}
		return http.HandlerFunc(serve)
	}
}

// Shed never waits.
func Shed(slots chan int) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			select {
			case slots <- 1:
				next.ServeHTTP(w, r)
			default:
			}
		})
	}
}

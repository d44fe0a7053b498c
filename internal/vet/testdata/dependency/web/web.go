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

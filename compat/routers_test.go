//go:build linux

package compat

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/greenhub/greenhub/compat/internal/host"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

// A site is a server's URL.
type site string

func serveSite(t *testing.T, h http.Handler) site {
	return site("http://" + host.Serve(t, &server.HTTP{Handler: h}, netshim.Listen))
}

func (s site) open(t *testing.T, method, path, body string) *http.Response {
	t.Helper()
	client := http.Client{Timeout: host.WaitLimit, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Do(must(http.NewRequest(method, string(s)+path, strings.NewReader(body))))
	check(t, err)
	return response
}

// expect makes a request, and compares the status and the body with want.
func (s site) expect(t *testing.T, method, path, body, want string) {
	t.Helper()
	response := s.open(t, method, path, body)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	check(t, err)
	if got := strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", string(answer))); got != want {
		t.Errorf("%s %s: got %q, want %q", method, path, got, want)
	}
}

func TestGin(t *testing.T) {
	gin.SetMode(gin.ReleaseMode)
	var news syncshim.Queue[string]
	clientGone := make(chan bool, 1)
	router := gin.New()
	router.Use(gin.RecoveryWithWriter(io.Discard))
	router.GET("/panic", func(*gin.Context) { panic("on purpose") })
	router.POST("/news/:topic", func(c *gin.Context) {
		var item struct {
			Text string `binding:"required"`
		}
		if c.BindJSON(&item) == nil && news.Put(item.Text) == nil {
			c.JSON(http.StatusCreated, gin.H{c.Param("topic"): item.Text})
		}
	})
	router.GET("/news", func(c *gin.Context) {
		clientGone <- c.Stream(func(io.Writer) bool {
			if text, err := news.TryGet(); err == nil {
				c.SSEvent("news", text)
			}
			return timeshim.Sleep(time.Millisecond) == nil
		})
	})
	s := serveSite(t, router)

	s.expect(t, "GET", "/panic", "", "500")
	s.expect(t, "POST", "/news/go", "{}", "400")
	stream := s.open(t, "GET", "/news", "")
	defer stream.Body.Close()
	events := bufio.NewReader(stream.Body)
	for _, text := range []string{"first", "second"} {
		s.expect(t, "POST", "/news/go", `{"text":"`+text+`"}`, `201 {"go":"`+text+`"}`)
		var event string
		for range 3 {
			event += must(events.ReadString('\n'))
		}
		if want := "event:news\ndata:" + text + "\n\n"; event != want {
			t.Errorf("got %q, want %q", event, want)
		}
	}
	check(t, stream.Body.Close())
	if !host.Await(t, clientGone) {
		t.Error("c.Stream did not see the client leave")
	}
}

func TestChi(t *testing.T) {
	router := chi.NewRouter()
	router.Use(middleware.RequestID, middleware.Compress(1, "text/plain"))
	router.Route("/users/{name}", func(r chi.Router) {
		r.Get("/", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/plain")
			fmt.Fprint(w, chi.URLParam(r, "name"), " ", middleware.GetReqID(r.Context()) != "")
		})
	})
	router.Get("/slow", server.Timeout(time.Millisecond, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		_ = timeshim.Sleep(time.Hour)
	})).ServeHTTP)
	// chi's wrapper passes ReadFrom on only if the writer has all of net/http's optional methods.
	copier := chi.NewRouter()
	copier.Post("/", func(w http.ResponseWriter, r *http.Request) {
		body := must(io.ReadAll(r.Body))
		must(middleware.NewWrapResponseWriter(w, r.ProtoMajor).(io.ReaderFrom).ReadFrom(strings.NewReader(string(body))))
	})
	s := serveSite(t, router)

	s.expect(t, "GET", "/users/ada", "", "200 ada true")
	s.expect(t, "PUT", "/users/ada", "", "405")
	serveSite(t, copier).expect(t, "POST", "/", "echo", "200 echo")
	slow := s.open(t, "GET", "/slow", "")
	defer slow.Body.Close()
	if slow.StatusCode != http.StatusServiceUnavailable {
		t.Errorf("a route that overran its limit answered %s", slow.Status)
	}
}

package main

import (
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/greenhub/greenhub/greenlet"
)

const (
	maxMessage = 1000 // bytes
	pollLimit  = 25 * time.Second
)

//go:embed index.html chat.js
var page embed.FS

func routes(lobby *room) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(page))
	mux.HandleFunc("GET /messages", lobby.servePoll)
	mux.HandleFunc("POST /messages", lobby.servePost)
	// Another site's page cannot post for a visitor, and no inline script runs.
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		mux.ServeHTTP(w, req)
	}))
}

// servePoll answers with the messages after a given one, as soon as there are
// any, or with none after pollLimit.
func (r *room) servePoll(w http.ResponseWriter, req *http.Request) {
	id, err := strconv.Atoi(req.URL.Query().Get("after"))
	if err != nil || id < 0 {
		http.Error(w, "after must be the last message's id, or 0", http.StatusBadRequest)
		return
	}
	var news []message
	// A handler outlives its client unless it heeds the request's context.
	err = greenlet.WithContext(req.Context(), func() error {
		_, err := greenlet.MoveOnAfter(pollLimit, func() (err error) {
			news, err = r.after(id)
			return err
		})
		return err
	})
	if err != nil {
		http.Error(w, "the poll was cancelled", http.StatusServiceUnavailable)
		return
	}
	if news == nil {
		news = []message{} // [], not null
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(news) // fails only if the client has left
}

func (r *room) servePost(w http.ResponseWriter, req *http.Request) {
	text, err := io.ReadAll(io.LimitReader(req.Body, maxMessage+1))
	validLength := 0 < len(text) && len(text) <= maxMessage
	if err != nil || !validLength {
		http.Error(w, fmt.Sprintf("send a message of 1 to %d bytes", maxMessage), http.StatusBadRequest)
		return
	}
	r.post(string(text))
	w.WriteHeader(http.StatusNoContent)
}

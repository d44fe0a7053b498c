// Walstore is an HTTP key-value store with a write-ahead log. It imports only the
// standard library, and its test crashes it under simulation.
//
//	go run . DIRECTORY                # PUT and GET localhost:8080/KEY
//	go tool greenhub test             # 1,000 seeds pass
//	go tool greenhub test -args -bug  # one sync less, and a write is lost
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"time"
)

// maxValue bounds a request's body.
const maxValue = 1 << 20

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: walstore DIRECTORY")
	}
	log.Fatal(serve("localhost:8080", &store{dir: os.Args[1]}))
}

func serve(address string, s *store) error {
	if err := s.open(); err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{key}", func(w http.ResponseWriter, r *http.Request) {
		value, found := s.get(r.PathValue("key"))
		if !found {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = w.Write(value) // the client may have left
	})
	mux.HandleFunc("PUT /{key}", func(w http.ResponseWriter, r *http.Request) {
		value, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxValue))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else if err := s.put(r.PathValue("key"), value); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	server := &http.Server{Addr: address, Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	return server.ListenAndServe()
}

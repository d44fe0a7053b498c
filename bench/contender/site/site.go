// Package site is the work that every HTTP contender does: a POST is an order
// to price, and any other request gets a greeting. gevent/web.py is its twin.
package site

import (
	"crypto/tls"
	"encoding/json"
	"os"

	"github.com/greenhub/greenhub/bench/internal/cert"
)

// The greeting, and the types of the two replies.
const (
	Greeting = "hello, world\n"
	TextType = "text/plain; charset=utf-8"
	JSONType = "application/json"
)

type order struct {
	ID       string `json:"id"`
	Customer string `json:"customer"`
	Items    []struct {
		Name  string `json:"name"`
		Count int    `json:"count"`
		Cents int    `json:"cents"`
	} `json:"items"`
}

type receipt struct {
	ID       string `json:"id"`
	Customer string `json:"customer"`
	Cents    int    `json:"cents"`
}

// Price turns an order into its receipt, both in JSON.
func Price(body []byte) ([]byte, error) {
	var o order
	if err := json.Unmarshal(body, &o); err != nil {
		return nil, err
	}
	r := receipt{ID: o.ID, Customer: o.Customer}
	for _, item := range o.Items {
		r.Cents += item.Count * item.Cents
	}
	return json.Marshal(r)
}

// TLSConfig loads a certificate and its key from one file. With no file it returns nil.
func TLSConfig(file string) (*tls.Config, error) {
	if file == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return cert.PEM(pem).Config()
}

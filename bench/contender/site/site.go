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

// An Order is the body of a POST.
type Order struct {
	ID       string `json:"id"`
	Customer string `json:"customer"`
	Items    []struct {
		Name  string `json:"name"`
		Count int    `json:"count"`
		Cents int    `json:"cents"`
	} `json:"items"`
}

// A Receipt is the reply to an Order.
type Receipt struct {
	ID       string `json:"id"`
	Customer string `json:"customer"`
	Cents    int    `json:"cents"`
}

// Receipt adds up the order.
func (o Order) Receipt() Receipt {
	r := Receipt{ID: o.ID, Customer: o.Customer}
	for _, item := range o.Items {
		r.Cents += item.Count * item.Cents
	}
	return r
}

// Price turns an order into its receipt, both in JSON.
func Price(body []byte) ([]byte, error) {
	var o Order
	if err := json.Unmarshal(body, &o); err != nil {
		return nil, err
	}
	return json.Marshal(o.Receipt())
}

// DiscountKey gives the key under which Redis holds a customer's discount, in cents.
func DiscountKey(customer string) string { return "discount:" + customer }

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

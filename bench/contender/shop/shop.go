package main

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/redis/go-redis/v9"

	"github.com/greenhub/greenhub/bench/contender/site"
)

// A shop prices an order, less the discount that Redis holds for its customer.
// An order that is sent again gets the receipt that it got before.
type shop struct {
	db       *redis.Client
	receipts cache
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var order site.Order
	if err := json.NewDecoder(r.Body).Decode(&order); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	receipt, known := s.receipts.get(order.ID)
	if !known {
		discount, err := s.db.Get(r.Context(), site.DiscountKey(order.Customer)).Int()
		if err != nil && !errors.Is(err, redis.Nil) {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		receipt = order.Receipt()
		receipt.Cents -= discount
		s.receipts.put(receipt)
	}
	w.Header().Set("Content-Type", site.JSONType)
	_ = json.NewEncoder(w).Encode(receipt) // the load generator notices a missing reply
}

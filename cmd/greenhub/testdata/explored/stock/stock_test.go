package stock

import "testing"

func TestLastItem(t *testing.T) {
	var s Stock
	s.Add(1)
	sold := make(chan bool)
	go func() { sold <- s.Sell() }()
	if s.Sell() == <-sold {
		t.Error("sold the last item twice")
	}
}

package wording

import (
	"testing"
	"time"
)

func TestHangsBesideATicker(t *testing.T) {
	go func() {
		for range time.Tick(time.Second) {
		}
	}()
	<-make(chan int)
}

// Package dependency stands for somebody else's module.
package dependency

import "time"

func Always() { time.Sleep(1) }

func Rarely(busy bool) {
	if busy {
		Always()
	}
	if !busy {
		return
	}
	time.Sleep(1)
}

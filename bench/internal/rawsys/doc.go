// Package rawsys makes the cheapest socket calls that Linux has: recvfrom and
// sendto, which skip the file layer, without telling Go's scheduler.
package rawsys

package h1

import (
	"net/http"
	"net/textproto"
	"slices"
	"strings"
)

// An output is bytes for the wire.
type output []byte

func (o *output) Write(p []byte) (int, error) {
	*o = append(*o, p...)
	return len(p), nil
}

func (o *output) WriteString(s string) (int, error) {
	*o = append(*o, s...)
	return len(s), nil
}

// header adds the fields of h that send accepts, in the order of their names.
func (o *output) header(h http.Header, send func(name string, values []string) bool) {
	type entry struct {
		name   string
		values []string
	}
	entries := make([]entry, 0, 8) // This many fit on the stack.
	for name, values := range h {
		if send(name, values) {
			entries = append(entries, entry{name, values})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	for _, e := range entries {
		o.fields(e.name, e.values)
	}
}

// fields adds a handler's values for one name. Any that are out of the ordinary are left to
// package http, which drops bad names and defuses line breaks.
func (o *output) fields(name string, values []string) {
	if name == "" || !inPlainName.hasAll(name) || slices.ContainsFunc(values, needsCleaning) {
		_ = http.Header{name: values}.Write(o) // Writing to an output cannot fail.
		return
	}
	for _, value := range values {
		o.field(name, value)
	}
}

// field adds a name and a value that are known to be good.
func (o *output) field(name, value string) {
	*o = append(*o, name...)
	*o = append(*o, ": "...)
	*o = append(*o, value...)
	*o = append(*o, crlf...)
}

var inPlainName = newByteSet(alphanumeric + "-")

func needsCleaning(value string) bool {
	hasLineBreak := strings.IndexByte(value, '\r') >= 0 || strings.IndexByte(value, '\n') >= 0
	return hasLineBreak || len(textproto.TrimString(value)) != len(value)
}
